//! Writing an array from memory, with the chunks and the compression that `data.py` gave it.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use hyperslab::{ArrayOptions, DataType, Selection, Values};
use zarrs::array::codec::ZstdCodec;
use zarrs::array::{ArrayBuilder, data_type};
use zarrs::filesystem::FilesystemStore;

use crate::limit::{Chunks, DEFLATE_LEVEL, ZSTD_LEVEL};

type Job = Box<dyn Fn(&Path) -> Result<()>>;

/// Loads what is to be written, and returns the job that is timed.
pub fn prepare(entrant: &str, source: &str) -> Result<Job> {
    let array = hyperslab::open(source)?.array("t")?;
    let (shape, chunks) = (array.shape(), array.chunks().context("the source has no chunks")?);
    let values: Values = array.read_values(&Selection::all())?;
    Ok(match entrant {
        "limit" => {
            let chunks = Chunks::of(source)?;
            let decoded = chunks.decode()?;
            Box::new(move |target| chunks.encode(&decoded, target))
        }
        "hyperslab" => {
            let options = ArrayOptions::new().chunks(&chunks);
            let options = match source.ends_with(".zarr") {
                true => options.compression(format!("zstd:{ZSTD_LEVEL}")),
                false => options.compression(format!("deflate:{DEFLATE_LEVEL}")).shuffle(true),
            };
            Box::new(move |target| {
                let dataset = hyperslab::create(target)?;
                let array = dataset.create_array("t", &shape, DataType::Float32, &options)?;
                array.write_values(&Selection::all(), &values)?;
                Ok(dataset.close()?)
            })
        }
        "zarrs" => Box::new(move |target| {
            let array = ArrayBuilder::new(shape.clone(), chunks.clone(), data_type::float32(), 0f32)
                .bytes_to_bytes_codecs(vec![Arc::new(ZstdCodec::new(ZSTD_LEVEL, false))])
                .build(Arc::new(FilesystemStore::new(target)?), "/t")?;
            array.store_metadata()?;
            Ok(array.store_array_subset(&array.subset_all(), numbers(&values))?)
        }),
        "rust-hdf5" => Box::new(move |target| {
            let file = rust_hdf5::H5File::create(target)?;
            let array = file.new_dataset::<f32>().shape(&shape).chunk(&chunks);
            array.shuffle_deflate(DEFLATE_LEVEL as u32).create("t")?.write_raw(numbers(&values))?;
            Ok(file.close()?)
        }),
        _ => bail!("{entrant} does not write"),
    })
}

fn numbers(values: &Values) -> &[f32] {
    bytemuck::cast_slice(values.bytes())
}
