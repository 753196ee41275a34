//! A .npy file. What numpy could only hold as pickled objects becomes text of a fixed length.

use std::io::{Seek, SeekFrom, Write};

use hyperslab::{DataType, Values};

use super::Job;
use crate::failure::{Failure, Result};
use crate::npy::{header, runs_of};
use crate::output::Writer;

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let shape = job.cut.stated_shape.clone().unwrap_or_else(|| job.cut.shape());
    let mut dtype = job.reader.dtype();
    let is_text = match (&dtype, job.reader.calendar()) {
        (DataType::DateTime(_), Some(calendar)) => {
            let mut matches = true;
            job.for_each(job.blocks()?, |_, values| {
                matches &= calendar.matches_numpy(&values);
                Ok(())
            })?;
            !matches
        }
        (_, calendar) => calendar.is_some() || matches!(dtype, DataType::String | DataType::Bytes),
    };
    let spelled = |values: Values| {
        if !is_text || job.reader.calendar().is_none() {
            return Ok::<_, Failure>(values);
        }
        let (count, dates) = (values.len(), job.reader.cells_of(values)?);
        Ok(Values::from_strings(&[count as u64], (0..count).map(|index| dates.get(index).to_text()))?)
    };
    if is_text {
        let is_bytes = dtype == DataType::Bytes;
        let length =
            |text: &[u8]| if is_bytes { text.len() } else { String::from_utf8_lossy(text).chars().count() };
        let mut longest = 1;
        job.for_each(job.blocks()?, |_, values| {
            longest = spelled(values)?.items().into_iter().flatten().map(length).fold(longest, usize::max);
            Ok(())
        })?;
        dtype = if is_bytes { DataType::FixedBytes(longest) } else { DataType::FixedUnicode(longest) };
    }
    let header =
        header(&dtype, &shape).map_err(|failure| failure.about(crate::source::subject(&job.reader.array)))?;
    out.write_all(&header)?;
    // A file takes each block at its place, so blocks can follow the chunks. A pipe needs them in order.
    let blocks = if out.get_ref().can_seek() { job.blocks()? } else { job.blocks()?.in_order() };
    let (turns, size): (Vec<u64>, _) = (job.cut.loops.iter().map(|one| one.turns).collect(), dtype.size());
    let mut next = 0;
    job.for_each(blocks, |slab, values| {
        let values = spelled(values)?.cast(&dtype)?;
        for (in_file, in_block, count) in runs_of(&turns, slab)? {
            if in_file != next {
                out.seek(SeekFrom::Start(header.len() as u64 + in_file * size as u64))?;
            }
            out.write_all(&values.bytes()[in_block as usize * size..][..count as usize * size])?;
            next = in_file + count;
        }
        Ok(())
    })
}
