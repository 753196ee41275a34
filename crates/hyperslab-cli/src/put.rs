//! `hyperslab put`: values from a .npy file into an existing array.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use clap::Args;
use hyperslab::{Array, Values};

use crate::access::Access;
use crate::failure::{Failure, Result};
use crate::get::parse_key;
use crate::{npy, source, terminal};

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
        let options = self.access.options()?.writable(true);
        let read = || npy::read(BufReader::new(File::open(&self.from)?));
        let values = read().map_err(|failure| failure.about(self.from.display()))?;
        let dataset = options.open(&self.file)?;
        let array = source::array(&dataset, &self.array)?;
        check_not_decoded(&array, &values)?;
        let _spinner = terminal::progress(1);
        array.write_values(&selection, &values)?;
        Ok(dataset.close()?)
    }
}

/// What `get` gives without `--raw` would be unpacked a second time if it were put back.
fn check_not_decoded(array: &Array, values: &Values) -> Result<()> {
    let attributes = array.attributes()?;
    let differs = |name, neutral| {
        Ok::<_, Failure>(attributes.get(name)?.is_some_and(|found| found.number() != Some(neutral)))
    };
    if !differs("scale_factor", 1.0)? && !differs("add_offset", 0.0)? {
        return Ok(());
    }
    let (stored, subject) = (array.dtype(), source::subject(array));
    if values.dtype().is_float() && !stored.is_float() {
        let cause = format!(
            "it is packed as {stored}, and put takes stored values, as get --raw gives them, not {}",
            values.dtype()
        );
        return Err(Failure::error(cause).about(subject));
    }
    terminal::note(&format!("{subject}: it is packed, and the values are stored as they are"));
    Ok(())
}
