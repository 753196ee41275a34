//! Decodes a Zarr chunk that is one whole message, as kerchunk, gribscan and gribberish refer to them.

use super::codec::decode;
use super::field::Interpreter;
use super::grid::{Grid, Places};
use super::message::{self, END};
use crate::Result;
use crate::codec::grib::Precision;
use crate::codec::{Codec, room};
use crate::model::DataType;

/// It gives the points in the order in which they are stored, as those programs' codecs do.
#[derive(Debug)]
pub struct MessageCodec {
    precision: Precision,
    /// 0 for the latitudes of the points and 1 for their longitudes, in place of their values.
    angle: Option<usize>,
    turning: Turning,
}

/// gribberish's options.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turning {
    /// The first row is the northernmost.
    pub north_up: bool,
    /// A grid around the globe starts at 180 degrees west.
    pub from_antimeridian: bool,
}

impl MessageCodec {
    /// `variable` is what the writer called the array.
    pub fn new(dtype: &DataType, variable: Option<&str>, turning: Turning) -> Result<Self> {
        let precision = match dtype {
            DataType::Float32 => Precision::Single,
            DataType::Float64 => Precision::Double,
            other => bail!(Unsupported, "GRIB messages decode to float32 or float64, and not to {other}"),
        };
        let angle = ["latitude", "longitude"].into_iter().position(|name| variable == Some(name));
        Ok(Self { precision, angle, turning })
    }

    fn turn(&self, grid: &Grid, out: &mut [u8]) -> Result<()> {
        if self.turning == Turning::default() {
            return Ok(());
        }
        let is_plain = grid.shape.len() == 2 && !grid.is_transposed() && grid.alternating().is_none();
        ensure!(
            is_plain,
            Unsupported,
            "north_up and adjust_longitude_range need a grid that is stored in plain rows"
        );
        let (size, width) = (self.precision.size(), grid.shape[1]);
        let mut rows: Vec<_> = out.chunks_exact_mut(width as usize * size).collect();
        if self.turning.north_up && grid.runs_northwards() {
            let (south, north) = rows.split_at_mut(grid.shape[0] as usize / 2);
            south
                .iter_mut()
                .zip(north.iter_mut().rev())
                .for_each(|(south, north)| south.swap_with_slice(north));
        }
        if let (true, Places::Angular { columns, pole: None, .. }) =
            (self.turning.from_antimeridian, &grid.places)
        {
            let lon = columns.lookup();
            let is_global = width > 1 && ((lon(1) - lon(0)) * width as f64 - 360.0).abs() < 1e-3;
            ensure!(
                !is_global || self.angle != Some(1),
                Unsupported,
                "longitudes with adjust_longitude_range are not supported"
            );
            let east = (0..width).take_while(|&column| lon(column) < 180.0).count();
            rows.iter_mut().filter(|_| is_global).for_each(|row| row.rotate_left(east * size));
        }
        Ok(())
    }
}

impl Codec for MessageCodec {
    fn name(&self) -> String {
        "grib".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut message = message::parse(&mut message::in_memory(stored), 0, stored.len() as u64)?;
        ensure!(stored[..message.end as usize].ends_with(END), Corrupt, "the message does not end in 7777");
        let count = message.fields.len();
        let is_clear = count == 1 || self.angle.is_some();
        ensure!(
            is_clear,
            Unsupported,
            "a chunk is a GRIB message of {count} fields, and does not say which it means"
        );
        let (header, storage) = message.fields.swap_remove(0);
        let grid = Interpreter::new("a GRIB message").field(&header, storage.clone(), (0, 0))?.grid;
        let out = room(out, (grid.points() as usize).saturating_mul(self.precision.size()))?;
        match self.angle {
            None => decode(&storage, stored, self.precision, out)?,
            Some(angle) => {
                let place = grid.locator()?;
                let place =
                    place.ok_or_else(|| error!(Unsupported, "the places of this grid are not known"))?;
                self.precision
                    .store(out, (0..grid.points()).map(|point| place(grid.position_of(point))[angle]));
            }
        }
        self.turn(&grid, out)?;
        Ok(out.len())
    }
}
