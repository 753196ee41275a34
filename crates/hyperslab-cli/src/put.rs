//! `hyperslab put`: values from a .npy file into an existing array.

use std::path::PathBuf;

use clap::Args;
use hyperslab::{Array, DataType, OpenOptions, Selection};

use crate::access::Access;
use crate::cut::{Cut, slab_len};
use crate::failure::{Failure, Result};
use crate::get::parse_key;
use crate::npy::Npy;
use crate::{source, terminal};

/// Write values into an array, in place
///
/// The values are stored as they are, without packing, and broadcast as in numpy. One that does not
/// fit the array's type is an error, and then nothing is written.
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab put era5.nc t2m '0,10:20,::2' --from values.npy
  hyperslab get old.nc mask --raw -o mask.npy
  hyperslab put new.zarr mask --from mask.npy")]
pub struct Put {
    /// A file, a Zarr store or an s3:// URL
    file: PathBuf,

    /// The array's name or path
    array: String,

    /// Indices as in numpy, such as '0,10:20,::2' [default: all]
    #[arg(allow_hyphen_values = true)]
    key: Option<String>,

    /// The values, as numpy.save writes them
    #[arg(long, value_name = "VALUES.npy")]
    from: PathBuf,

    #[command(flatten)]
    access: Access,
}

impl Put {
    pub fn run(self) -> Result<()> {
        let selection = parse_key(self.key.as_deref().unwrap_or("..."))?;
        let options = OpenOptions::new().storage(self.access.storage()?).writable(true);
        let npy = Npy::open(&self.from).map_err(|failure| self.about_values(failure))?;
        let dataset = options.open(&self.file)?;
        let array = source::array(&dataset, &self.array)?;
        check_not_decoded(&array, npy.dtype())?;
        match cut_for(&array, &selection, &npy) {
            Some(cut) => self.stream(&array, &cut, &npy)?,
            None => {
                let _spinner = terminal::progress(1);
                array.write_values(
                    &selection,
                    &npy.read_whole().map_err(|failure| self.about_values(failure))?,
                )?;
            }
        }
        Ok(dataset.close()?)
    }

    /// Values of another type are all tried first, so that one which does not fit changes nothing.
    fn stream(&self, array: &Array, cut: &Cut, npy: &Npy) -> Result<()> {
        let (dtype, chunks) = (array.dtype(), array.shards().or(array.chunks()));
        let passes: &[bool] = if *npy.dtype() == dtype { &[true] } else { &[false, true] };
        let bar = terminal::progress(cut.len().saturating_mul(passes.len() as u64));
        for &writes in passes {
            let mut first = 0;
            for slab in cut.slabs_to_write(dtype.size().max(npy.dtype().size()), chunks.as_deref()) {
                crate::interrupt::check()?;
                let shape: Vec<u64> = slab.iter().map(|turns| turns.end - turns.start).collect();
                let values = npy.read_part(first, &shape).map_err(|failure| self.about_values(failure))?;
                if writes {
                    array.write_values(&cut.selection(&slab), &values)?;
                } else {
                    values
                        .cast(&dtype)
                        .map_err(|error| Failure::error(error).about(source::subject(array)))?;
                }
                first += slab_len(&slab) as u64;
                bar.inc(slab_len(&slab) as u64);
            }
        }
        Ok(())
    }

    fn about_values(&self, failure: Failure) -> Failure {
        failure.about(self.from.display())
    }
}

/// The selection as loops, if the file has a value for each of its elements, in their order.
fn cut_for(array: &Array, selection: &Selection, npy: &Npy) -> Option<Cut> {
    let (mut cut, shape) = (Cut::default(), array.shape());
    selection.indices(&shape).ok()?.into_iter().for_each(|index| cut.push_axis(index));
    let is_plain = !matches!(array.dtype(), DataType::Array(..));
    (is_plain && npy.has_parts() && selection.shape(&shape).ok()? == npy.shape).then_some(cut)
}

/// What `get` gives without `--raw` would be unpacked a second time if it were put back.
fn check_not_decoded(array: &Array, given: &DataType) -> Result<()> {
    let attributes = array.attributes()?;
    let differs = |name, neutral| {
        Ok::<_, Failure>(attributes.get(name)?.is_some_and(|found| found.number() != Some(neutral)))
    };
    if !differs("scale_factor", 1.0)? && !differs("add_offset", 0.0)? {
        return Ok(());
    }
    let (stored, subject) = (array.dtype(), source::subject(array));
    if given.is_float() && !stored.is_float() {
        let cause = format!(
            "it is packed as {stored}, and put takes stored values, as get --raw gives them, not {given}"
        );
        return Err(Failure::error(cause).about(subject));
    }
    terminal::note(&format!("{subject}: it is packed, and the values are stored as they are"));
    Ok(())
}
