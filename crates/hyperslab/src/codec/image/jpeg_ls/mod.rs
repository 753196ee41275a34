//! Lossless JPEG-LS (ITU-T T.87), as EUMETSAT's FCIDECOMP filter stores Meteosat imagery.
//!
//! Components come one after another, each in its own scan. Samples of more than eight bits
//! decode to two bytes, little-endian.

mod scan;

use crate::Result;
use crate::codec::bits::{BitReader, BitWriter};
use crate::codec::input::{Input, damaged};
use crate::codec::{Codec, room};
use scan::{Presets, Scan};

const MARKER: u8 = 0xff;
const START_OF_IMAGE: u8 = 0xd8;
const START_OF_SCAN: u8 = 0xda;
const START_OF_FRAME: u8 = 0xf7;
const PRESETS: u8 = 0xf8;
const COMMENT: u8 = 0xfe;

#[derive(Clone, Copy)]
struct Frame {
    bits: u8,
    rows: usize,
    columns: usize,
    components: usize,
}

impl Frame {
    fn parse(mut segment: Input) -> Result<Self> {
        let (bits, rows, columns) = (segment.byte()?, segment.size_be(2)?, segment.size_be(2)?);
        let components = segment.size_be(1)?;
        if !(2..=16).contains(&bits) || [rows, columns, components].contains(&0) {
            return Err(damaged("its frame header is impossible"));
        }
        Ok(Self { bits, rows, columns, components })
    }

    fn sample_width(self) -> usize {
        self.bits.div_ceil(8).into()
    }

    fn component_size(self) -> usize {
        (self.rows * self.columns).saturating_mul(self.sample_width())
    }
}

#[derive(Debug)]
pub struct JpegLs;

impl Codec for JpegLs {
    fn name(&self) -> String {
        "jpeg-ls".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut input = Input(stored);
        ensure!(input.array()? == [MARKER, START_OF_IMAGE], Corrupt, "the image has no signature");
        let (mut frame, mut presets, mut scans) = (None, Presets::default(), 0);
        loop {
            match (next_segment(&mut input)?, frame) {
                ((START_OF_FRAME, segment), None) => frame = Some(Frame::parse(segment)?),
                ((PRESETS, segment), _) => presets = Presets::parse(segment)?,
                ((START_OF_SCAN, segment), Some(frame)) => {
                    let plain = matches!(segment.0, [1, _, 0, 0, 0, 0]);
                    ensure!(plain, Unsupported, "lossy or interleaved JPEG-LS is not supported");
                    let size = frame.component_size();
                    let image = room(out, size.saturating_mul(frame.components))?;
                    decode_component(frame, presets, &mut input, &mut image[scans * size..][..size])?;
                    scans += 1;
                    if scans == frame.components {
                        return Ok(image.len());
                    }
                }
                ((0xe0..=0xef | COMMENT, _), _) => {}
                ((other, _), _) => return Err(damaged(format_args!("marker {other:02x} is out of place"))),
            }
        }
    }
}

fn next_segment<'a>(input: &mut Input<'a>) -> Result<(u8, Input<'a>)> {
    let [MARKER, code] = input.array()? else { return Err(damaged("a marker is missing")) };
    let length = input.size_be(2)?;
    Ok((code, Input(input.take(length.saturating_sub(2))?)))
}

fn decode_component(frame: Frame, presets: Presets, input: &mut Input, out: &mut [u8]) -> Result<()> {
    let coded = unstuff(input)?;
    let mut scan = Scan::new(BitReader::new(&coded), frame.bits, presets, frame.columns)?;
    let width = frame.sample_width();
    for row in out.chunks_mut(frame.columns * width) {
        for (bytes, sample) in row.chunks_mut(width).zip(scan.next_row()?) {
            bytes.copy_from_slice(&sample.to_le_bytes()[..width]);
        }
    }
    Ok(())
}

/// The bits up to the next marker. A zero bit follows each byte of all ones, to tell it from one.
fn unstuff(input: &mut Input) -> Result<Vec<u8>> {
    let end = input.0.windows(2).position(|pair| pair[0] == MARKER && pair[1] >= 0x80);
    let mut bits = Vec::with_capacity(input.0.len());
    let (mut writer, mut previous) = (BitWriter::new(&mut bits), 0);
    for &byte in input.take(end.unwrap_or(usize::MAX))? {
        writer.write(byte.into(), if previous == MARKER { 7 } else { 8 });
        previous = byte;
    }
    writer.finish();
    Ok(bits)
}
