//! `hyperslab put`: values from a .npy file into an existing array.

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use hyperslab::{Array, DataType, OpenOptions, Selection};

use crate::access::Access;
use crate::failure::{Failure, Result};
use crate::get::parse_key;
use crate::npy::Npy;
use crate::reader::BLOCK_BYTES;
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
        if has_each_element(&array, &selection, &npy) {
            self.stream(&array, &selection, &npy)?;
        } else {
            let _spinner = terminal::progress(1);
            array
                .write_values(&selection, &npy.read_whole().map_err(|failure| self.about_values(failure))?)?;
        }
        Ok(dataset.close()?)
    }

    /// Values of another type are all tried first, so that one which does not fit changes nothing.
    fn stream(&self, array: &Array, selection: &Selection, npy: &Npy) -> Result<()> {
        let (dtype, count) = (array.dtype(), npy.shape.iter().product::<u64>());
        let to_try = if *npy.dtype() == dtype { 0 } else { count };
        let bar = terminal::progress(count.saturating_add(to_try));
        let read = |shape: &[u64], place: &[Range<u64>]| {
            crate::interrupt::check()?;
            let values = npy.read_part(shape, place).map_err(|failure| self.about_values(failure))?;
            bar.inc(values.len() as u64);
            Ok::<_, Failure>(values)
        };
        let (size, widest) = (dtype.size() as u64, dtype.size().max(npy.dtype().size()) as u64);
        let most = (BLOCK_BYTES / widest).max(1);
        for first in (0..to_try).step_by(most as usize) {
            let part = first..count.min(first + most);
            let values = read(&[count], std::slice::from_ref(&part))?;
            values.cast(&dtype).map_err(|error| Failure::error(error).about(source::subject(array)))?;
        }
        array.write_blocks(selection, most * size, |place| read(&npy.shape, place))
    }

    fn about_values(&self, failure: Failure) -> Failure {
        failure.about(self.from.display())
    }
}

/// Whether the file has a value for each element of the selection, and can be read in parts.
fn has_each_element(array: &Array, selection: &Selection, npy: &Npy) -> bool {
    let is_plain = !matches!(array.dtype(), DataType::Array(..));
    is_plain && npy.has_parts() && selection.shape(&array.shape()).is_ok_and(|shape| shape == npy.shape)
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
