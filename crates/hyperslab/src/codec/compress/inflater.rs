//! A zlib stream, piece by piece. Of our inflaters, only miniz_oxide can copy its state.

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZError, MZFlush, MZStatus};

use crate::Result;
use crate::codec::{Opening, Progress, Resumable};

#[derive(Clone)]
pub struct Inflater {
    state: Box<InflateState>,
    ended: bool,
}

impl Inflater {
    pub fn opening() -> Opening {
        let inflater = Self { state: InflateState::new_boxed(DataFormat::Zlib), ended: false };
        Opening::new(inflater, size_of::<InflateState>())
    }
}

impl Resumable for Inflater {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress> {
        let step = inflate(&mut self.state, input, out, MZFlush::None);
        match step.status {
            Ok(MZStatus::StreamEnd) => self.ended = true,
            Ok(MZStatus::Ok) | Err(MZError::Buf) => {}
            _ => bail!(Corrupt, "the compressed data is damaged, or fails its checksum"),
        }
        Ok(Progress { consumed: step.bytes_consumed, produced: step.bytes_written })
    }

    fn awaits_checksum(&self) -> bool {
        !self.ended
    }

    fn fork(&self) -> Box<dyn Resumable> {
        Box::new(self.clone())
    }
}
