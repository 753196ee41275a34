//! HEALPix: twelve faces of equal cells, which lie on rings of latitude (Górski and others, 2005).

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Healpix {
    /// The cells along the side of a face.
    side: u64,
    is_nested: bool,
    /// How far east of its usual place the grid lies.
    shift: f64,
}

impl Healpix {
    /// `first_lon` is that of the first cell.
    pub fn new(side: u64, is_nested: bool, first_lon: f64, points: u64) -> Result<Self> {
        let fits = side.checked_mul(12 * side) == Some(points) && (!is_nested || side.is_power_of_two());
        ensure!(fits, Corrupt, "its faces do not make its points");
        Ok(Self { side, is_nested, shift: first_lon - 45.0 })
    }

    /// The latitude and the longitude.
    pub fn centre(self, cell: u64) -> [f64; 2] {
        let (ring, along) =
            if self.is_nested { self.place_of_nested(cell) } else { self.place_in_rings(cell) };
        let (side, quarter) = (self.side as f64, self.quarter(ring) as f64);
        let sine = if quarter < side {
            (1.0 - quarter * quarter / (3.0 * side * side)).copysign(2.0 * side - ring as f64)
        } else {
            (2.0 * side - ring as f64) * 2.0 / (3.0 * side)
        };
        [sine.asin().to_degrees(), (along * 90.0 / quarter + self.shift).rem_euclid(360.0)]
    }

    /// A quarter of the cells of a ring. Rings count from 1 in the north.
    fn quarter(self, ring: u64) -> u64 {
        ring.min(self.side).min(4 * self.side - ring)
    }

    /// The ring, and how many cells' widths east of longitude 0 the centre lies.
    fn place_in_rings(self, cell: u64) -> (u64, f64) {
        let (side, cap, last) = (self.side, 2 * self.side * (self.side - 1), 12 * self.side * self.side - 1);
        let in_cap = |cell: u64| {
            let ring = (1 + 2 * cell).isqrt().div_ceil(2);
            (ring, (cell - 2 * ring * (ring - 1)) as f64 + 0.5)
        };
        if cell < cap {
            return in_cap(cell);
        }
        if last - cell < cap {
            let (ring, along) = in_cap(last - cell);
            return (4 * side - ring, (4 * ring) as f64 - along);
        }
        let (below, along) = ((cell - cap) / (4 * side), (cell - cap) % (4 * side));
        (side + below, along as f64 + if below % 2 == 0 { 0.5 } else { 0.0 })
    }

    /// Inside a face, the bits of a cell's number belong to its two coordinates in turn.
    fn place_of_nested(self, cell: u64) -> (u64, f64) {
        let (face, inside) = (cell / self.side.pow(2), cell % self.side.pow(2));
        let [x, y] =
            [0, 1].map(|first| (0..16).map(|bit| (inside >> (2 * bit + first) & 1) << bit).sum::<u64>());
        let ring = (face / 4 + 2) * self.side - x - y - 1;
        let middle = 2 * (face % 4) + u64::from(face / 4 != 1);
        (ring, ((middle * self.quarter(ring) + x) as f64 - y as f64) / 2.0)
    }
}
