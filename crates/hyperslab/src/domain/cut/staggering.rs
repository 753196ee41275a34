//! Dimensions of cell edges, which are cut along with that of the cells' centres.

use indexmap::IndexSet;

use super::{Cutter, Dim, Piece, span_of};
use crate::Result;
use crate::cf::Role;
use crate::domain::Coordinate;
use crate::domain::places::floats;
use crate::model::{Pick, Selection};

/// The names of edges and of centres in ROMS, CAM, ECHAM, MOM, FV3, CM1 and MITgcm.
const PAIRS: [(&str, &str); 23] = [
    ("sw_ocean", "st_ocean"),
    ("zf", "zh"),
    ("Zl", "Z"),
    ("i_g", "i"),
    ("j_g", "j"),
    ("k_l", "k"),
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
const SUFFIXES: [&str; 4] = ["_stag", "_p1", "p1", "P1"];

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
        for (edges, centres) in interleaved(cutter)? {
            if !pairs.iter().any(|(known, _)| *known == edges || *known == centres) {
                pairs.push((edges, centres));
            }
        }
        let are_partners =
            |(edges, centres): &(Dim, Dim)| edges != centres && edges.length.abs_diff(centres.length) <= 1;
        Ok(Self(pairs.into_iter().filter(are_partners).collect()))
    }

    pub(super) fn is_of_edges(&self, dim: &Dim) -> bool {
        self.0.iter().any(|(edges, _)| edges == dim)
    }

    /// The dimensions that are staggered against `dim`, and what goes with these positions of it. Each
    /// stays longer or shorter by as much.
    pub(super) fn partners(&self, dim: &Dim, pick: &Pick) -> Vec<(Dim, Pick)> {
        let centres = self.0.iter().find(|(edges, _)| edges == dim).map_or(dim, |(_, centres)| centres);
        let edges = self.0.iter().filter(|(_, partner)| partner == centres).map(|(edges, _)| edges);
        let others = edges.chain([centres]).filter(|other| *other != dim);
        others.filter_map(|other| Some((other.clone(), following(dim, pick, other)?))).collect()
    }

    pub(super) fn note_misfits(&self, cutter: &Cutter) {
        for (edges, centres) in
            self.0.iter().filter(|(edges, centres)| cutter.is_cut(edges) || cutter.is_cut(centres))
        {
            let fits = |(dim, other): (&Dim, &Dim)| {
                let expected = following(dim, &cutter.pick(dim), other);
                expected.is_some_and(|pick| (0..pick.len()).map(|n| pick.nth(n)).eq(cutter.positions(other)))
            };
            if !fits((centres, edges)) && !fits((edges, centres)) {
                note!(
                    edges.name,
                    "it is staggered against {:?}, and the chosen cells of the two do not fit; choose one \
                range of {:?}",
                    centres.name,
                    centres.name
                );
            }
        }
    }
}

/// The positions of `other` that go with those of `dim`, if there can be any.
fn following(dim: &Dim, pick: &Pick, other: &Dim) -> Option<Pick> {
    if dim.length == other.length {
        return Some(pick.clone());
    }
    let span = span_of(pick).filter(|span| !span.is_empty())?;
    let count = span.end - span.start + other.length - dim.length;
    (count > 0).then(|| Pick::span(span.start, count))
}

/// Axes of one direction whose values take turns, whatever they are called. The longer has the edges.
fn interleaved(cutter: &Cutter) -> Result<Vec<(Dim, Dim)>> {
    let mut axes = Vec::new();
    for Piece { array, domain, dims, .. } in &cutter.pieces {
        let is_own = |known: &&Coordinate| known.is_dimension && known.array.path() == array.path();
        let own = domain.coordinates().iter().find(is_own).filter(|own| !own.is_text());
        axes.extend(
            own.filter(|own| own.role.is_some_and(|role| role != Role::Time)).map(|own| (own, &dims[0])),
        );
    }
    axes.sort_by_key(|(_, dim)| dim.length);
    let mut pairs: Vec<(Dim, Dim)> = Vec::new();
    for (number, (ours, centres)) in axes.iter().enumerate() {
        for (theirs, edges) in &axes[number + 1..] {
            let may_be = (ours.role, &centres.scope) == (theirs.role, &edges.scope)
                && centres.length >= 2
                && edges.length - centres.length <= 1;
            let values = |coordinate: &Coordinate| floats(&coordinate.read(&Selection::all())?);
            if may_be && take_turns(&values(theirs)?, &values(ours)?) {
                pairs.push(((*edges).clone(), (*centres).clone()));
            }
        }
    }
    Ok(pairs)
}

fn take_turns(a: &[f64], b: &[f64]) -> bool {
    [(a, b), (b, a)].into_iter().filter(|(first, second)| first.len() >= second.len()).any(
        |(first, second)| {
            let merged = || (0..first.len() + second.len()).map(|n| [first, second][n % 2][n / 2]);
            merged().is_sorted_by(|a, b| a < b) || merged().is_sorted_by(|a, b| a > b)
        },
    )
}
