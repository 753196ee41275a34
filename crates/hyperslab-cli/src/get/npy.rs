//! A .npy file. What numpy could only hold as pickled objects becomes text of a fixed length.

use std::io::Write;

use hyperslab::{DataType, Values};

use super::Job;
use crate::cut::slab_len;
use crate::failure::Result;
use crate::npy::header;
use crate::output::Writer;

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let shape = job.cut.stated_shape.clone().unwrap_or_else(|| job.cut.shape());
    let mut dtype = job.reader.dtype();
    let is_text = match (&dtype, job.reader.calendar()) {
        (DataType::DateTime(_), Some(calendar)) => {
            let mut matches = true;
            job.for_each_slab(|slab| {
                matches &= calendar.matches_numpy(&job.reader.values(&job.cut.selection(slab))?);
                Ok(())
            })?;
            !matches
        }
        (_, calendar) => calendar.is_some() || matches!(dtype, DataType::String | DataType::Bytes),
    };
    let read = |slab: &[_]| {
        let selection = job.cut.selection(slab);
        if !is_text || job.reader.calendar().is_none() {
            return job.reader.values(&selection);
        }
        let (dates, count) = (job.reader.cells(&selection)?, slab_len(slab));
        Ok(Values::from_strings(&[count as u64], (0..count).map(|index| dates.get(index).to_text()))?)
    };
    if is_text {
        let is_bytes = dtype == DataType::Bytes;
        let length =
            |text: &[u8]| if is_bytes { text.len() } else { String::from_utf8_lossy(text).chars().count() };
        let mut longest = 1;
        job.for_each_slab(|slab| {
            longest = read(slab)?.items().into_iter().flatten().map(length).fold(longest, usize::max);
            Ok(())
        })?;
        dtype = if is_bytes { DataType::FixedBytes(longest) } else { DataType::FixedUnicode(longest) };
    }
    out.write_all(
        &header(&dtype, &shape)
            .map_err(|failure| failure.about(crate::source::subject(&job.reader.array)))?,
    )?;
    job.for_each_slab(|slab| Ok(out.write_all(read(slab)?.cast(&dtype)?.bytes())?))
}
