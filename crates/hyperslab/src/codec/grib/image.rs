//! The packings that keep their whole numbers as the pixels of an image.

use std::io::Cursor;

use hayro_jpeg2000::{DecodeSettings, DecoderContext, Image};

use super::output::{BATCH, Output};
use super::{SINGLE_BITS, push_packed};
use crate::Result;
use crate::codec::bits::{BitReader, low_bits};
use crate::codec::input::damaged;

/// The channels of a pixel, one after another, are the bits of one number.
pub fn unpack_png(data: &[u8], output: &mut Output) -> Result<()> {
    let limits = png::Limits { bytes: output.remaining().saturating_mul(16).saturating_add(1 << 20) };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(data), limits);
    decoder.ignore_checksums(false);
    let info = decoder.read_header_info().map_err(damaged)?;
    let (width, bits) = (info.width as usize, info.bits_per_pixel() as u32);
    check_size(info.width, info.height, output)?;
    ensure!(
        bits <= 32 && !info.interlaced,
        Unsupported,
        "PNG that is interlaced or over 32 bits deep is not supported"
    );
    let mut reader = decoder.read_info().map_err(damaged)?;
    while let Some(row) = reader.next_row().map_err(damaged)? {
        push_packed(&mut BitReader::new(row.data()), bits, width, output)?;
    }
    reader.finish().map_err(damaged)
}

pub fn unpack_jpeg2000(data: &[u8], output: &mut Output) -> Result<()> {
    let settings = DecodeSettings { strict: true, ..DecodeSettings::default() };
    let image = Image::new(data, &settings).map_err(damaged)?;
    check_size(image.width(), image.height(), output)?;
    ensure!(image.color_space().num_channels() == 1, Corrupt, "its image is not grey");
    let bits = u32::from(image.original_bit_depth());
    // The decoder works in single precision.
    ensure!(
        bits <= SINGLE_BITS,
        Unsupported,
        "JPEG 2000 of {bits} bits is not supported: the most is {SINGLE_BITS}"
    );
    let mut context = DecoderContext::default();
    let decoded = image.decode(&mut context).map_err(damaged)?;
    let (mut batch, largest) = (Vec::with_capacity(BATCH), low_bits(bits) as u32);
    for samples in decoded.components().iter().take(1).flat_map(|grey| grey.samples().chunks(BATCH)) {
        batch.clear();
        batch.extend(samples.iter().map(|sample| (sample.round_ties_even() as u32).min(largest)));
        output.push(&batch)?;
    }
    Ok(())
}

fn check_size(width: u32, height: u32, output: &Output) -> Result<()> {
    let count = output.remaining() as u64;
    let fits = u64::from(width) * u64::from(height) == count;
    ensure!(fits, Corrupt, "its image has {width} by {height} pixels for {count} values");
    Ok(())
}
