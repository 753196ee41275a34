//! JPEG, as HDF4's 8-bit and 24-bit raster images use it.

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Result;
use crate::codec::input::damaged;
use crate::codec::{Codec, room};

/// Decodes to one byte a pixel, or to red, green and blue.
#[derive(Debug)]
pub struct Jpeg {
    pub grey: bool,
}

impl Codec for Jpeg {
    fn name(&self) -> String {
        "jpeg".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        // Unless it is strict, the decoder paints what it cannot read grey.
        let options = DecoderOptions::default()
            .set_strict_mode(true)
            .set_max_width(u16::MAX.into())
            .set_max_height(u16::MAX.into())
            .jpeg_set_out_colorspace(if self.grey { ColorSpace::Luma } else { ColorSpace::RGB });
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(stored), options);
        decoder.decode_headers().map_err(damaged)?;
        let out = room(out, decoder.output_buffer_size().unwrap_or(usize::MAX))?;
        decoder.decode_into(out).map_err(damaged)?;
        Ok(out.len())
    }
}
