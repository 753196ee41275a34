//! Dimensions of cell edges, which are cut along with that of the cells' centres.

use indexmap::IndexSet;

use super::{Cutter, Dim, span_of};
use crate::Result;
use crate::model::Pick;

/// The names of edges and of centres in ROMS, CAM, ECHAM, MOM and FV3.
const PAIRS: [(&str, &str); 17] = [
    ("xi_u", "xi_rho"),
    ("xi_v", "xi_rho"),
    ("xi_psi", "xi_rho"),
    ("eta_u", "eta_rho"),
    ("eta_v", "eta_rho"),
    ("eta_psi", "eta_rho"),
    ("s_w", "s_rho"),
    ("ilev", "lev"),
    ("slat", "lat"),
    ("slon", "lon"),
    ("xq", "xh"),
    ("yq", "yh"),
    ("zi", "zl"),
    ("z_i", "z_l"),
    ("phalf", "pfull"),
    ("grid_x", "grid_xt"),
    ("grid_y", "grid_yt"),
];
/// What WRF, MITgcm and MPAS add to the name of the centres.
const SUFFIXES: [&str; 3] = ["_stag", "p1", "P1"];

/// Pairs of edges and centres.
pub struct Staggering(IndexSet<(Dim, Dim)>);

impl Staggering {
    pub(super) fn find(cutter: &Cutter) -> Result<Self> {
        let dims: IndexSet<&Dim> = cutter.pieces.iter().flat_map(|piece| &piece.dims).collect();
        let mut pairs = Vec::new();
        for &edges in &dims {
            let known = PAIRS.into_iter().find(|(name, _)| *name == edges.name).map(|(_, centres)| centres);
            if let Some(name) =
                known.or_else(|| SUFFIXES.iter().find_map(|suffix| edges.name.strip_suffix(suffix)))
            {
                let centres = dims.iter().filter(|dim| dim.name == name && dim.scope == edges.scope);
                pairs.extend(centres.map(|&centres| (edges.clone(), centres.clone())));
            }
        }
        for (number, piece) in cutter.pieces.iter().enumerate() {
            // SGRID: `xi_rho: xi_psi (padding: both)`.
            for attribute in ["face_dimensions", "volume_dimensions", "vertical_dimensions"] {
                let text = piece.text(attribute)?.unwrap_or_default().replace([':', '(', ')'], " ");
                for words in text.split_whitespace().collect::<Vec<_>>().chunks_exact(4) {
                    pairs.extend(cutter.dim_named(number, words[1]).zip(cutter.dim_named(number, words[0])));
                }
            }
            // COMODO, as xgcm reads it.
            if let ([edges], true, axis @ Some(_)) =
                (&piece.dims[..], piece.has("c_grid_axis_shift"), piece.text("axis")?)
            {
                for other in cutter
                    .pieces
                    .iter()
                    .filter(|other| other.dims.len() == 1 && !other.has("c_grid_axis_shift"))
                {
                    if other.text("axis")? == axis {
                        pairs.push((edges.clone(), other.dims[0].clone()));
                    }
                }
            }
        }
        let are_partners =
            |(edges, centres): &(Dim, Dim)| edges != centres && edges.length.abs_diff(centres.length) <= 1;
        Ok(Self(pairs.into_iter().filter(are_partners).collect()))
    }

    pub(super) fn is_of_edges(&self, dim: &Dim) -> bool {
        self.0.iter().any(|(edges, _)| edges == dim)
    }

    /// The edges that go with these positions of `centres`. They stay longer or shorter by as much.
    pub(super) fn partners(&self, centres: &Dim, pick: &Pick) -> Vec<(Dim, Pick)> {
        let follow = |(edges, _): &(Dim, Dim)| {
            let pick = match span_of(pick) {
                _ if edges.length == centres.length => pick.clone(),
                Some(span) if !span.is_empty() => {
                    Pick::span(span.start, span.end - span.start + edges.length - centres.length)
                }
                _ => {
                    note!(
                        edges.name,
                        "it is staggered against {:?}, whose chosen cells are no neighbours, so the two do not \
                         fit; choose one range",
                        centres.name
                    );
                    return None;
                }
            };
            Some((edges.clone(), pick))
        };
        self.0.iter().filter(|(_, partner)| partner == centres).filter_map(follow).collect()
    }
}
