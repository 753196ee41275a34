//! Opening a file and reading its array `t`, in the fastest way that each library has.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use netcdf_reader::{NcFile, NcSliceInfo, NcSliceInfoElem};
use zarrs::array::ArraySubset;
use zarrs::filesystem::FilesystemStore;

pub struct Window {
    start: Vec<u64>,
    count: Vec<u64>,
}

impl Window {
    /// No arguments mean the whole array.
    pub fn parse(arguments: &[&str]) -> Result<Option<Self>> {
        let [start, count] = arguments else { return Ok(None) };
        let numbers = |text: &str| text.split(',').map(str::parse).collect::<Result<_, _>>();
        Ok(Some(Self { start: numbers(start)?, count: numbers(count)? }))
    }

    fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.start.iter().zip(&self.count).map(|(&start, count)| start..start + count)
    }
}

pub fn read(entrant: &str, path: &str, window: Option<&Window>) -> Result<Vec<f32>> {
    Ok(match entrant {
        "hyperslab" => {
            let ranges = window.into_iter().flat_map(Window::ranges);
            let selection = hyperslab::Selection::new(ranges.map(|r| (r.start as i64..r.end as i64).into()));
            hyperslab::open(path)?.array("t")?.read(&selection)?.into_vec()
        }
        "zarrs" => {
            let array = zarrs::array::Array::open(Arc::new(FilesystemStore::new(path)?), "/t")?;
            let subset = |window: &Window| ArraySubset::new_with_ranges(&window.ranges().collect::<Vec<_>>());
            array.retrieve_array_subset(&window.map_or_else(|| array.subset_all(), subset))?
        }
        "netcdf-reader" => {
            let file = NcFile::open(path)?;
            let slice = |Range { start, end }| NcSliceInfoElem::Slice { start, end, step: 1 };
            let values = match window.map(|window| window.ranges().map(slice).collect()) {
                Some(selections) => file.read_variable_slice_parallel("t", &NcSliceInfo { selections })?,
                None => file.read_variable_parallel("t")?,
            };
            values.into_raw_vec_and_offset().0
        }
        "rust-hdf5" => {
            let array = rust_hdf5::H5File::open(path)?.dataset("t")?;
            window
                .map_or_else(|| array.read_raw(), |window| array.read_slice(&window.start, &window.count))?
        }
        _ => bail!("{entrant} does not read"),
    })
}
