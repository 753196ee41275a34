//! The connectivity of unstructured meshes, by UGRID's attributes or by the names of models that lack them.

use std::collections::BTreeSet;

use super::{Cutter, Dim};
use crate::Result;
use crate::cf::attributes;
use crate::model::Values;

/// The tables of MPAS, ICON and FVCOM, which count from 1: the name, the dimension of the rows, and the
/// one that the values point along.
#[rustfmt::skip]
const NAMED_TABLES: [[&str; 3]; 20] = [
    ["cellsOnCell", "nCells", "nCells"], ["cellsOnEdge", "nEdges", "nCells"], ["cellsOnVertex", "nVertices", "nCells"],
    ["edgesOnCell", "nCells", "nEdges"], ["edgesOnEdge", "nEdges", "nEdges"], ["edgesOnVertex", "nVertices", "nEdges"],
    ["verticesOnCell", "nCells", "nVertices"], ["verticesOnEdge", "nEdges", "nVertices"],
    ["neighbor_cell_index", "cell", "cell"], ["adjacent_cell_of_edge", "edge", "cell"], ["cells_of_vertex", "vertex", "cell"],
    ["edge_of_cell", "cell", "edge"], ["edges_of_vertex", "vertex", "edge"],
    ["vertex_of_cell", "cell", "vertex"], ["edge_vertices", "edge", "vertex"], ["vertices_of_vertex", "vertex", "vertex"],
    ["nv", "nele", "node"], ["nbsn", "node", "node"], ["nbe", "nele", "nele"], ["nbve", "node", "nele"],
];
const NODE_DIMENSIONS: [&str; 3] = ["nVertices", "vertex", "node"];

/// A table with a row for each face or edge, whose values are positions along another dimension.
struct Table {
    piece: usize,
    rows: Dim,
    targets: Dim,
    /// The number of the first position.
    first: i64,
    /// A row has no meaning without all its targets, as a face has none without its nodes.
    is_of_nodes: bool,
}

impl Cutter {
    pub(super) fn follow_meshes(&mut self) -> Result<()> {
        let mut tables = Vec::new();
        for piece in 0..self.pieces.len() {
            if self.pieces[piece].text("cf_role")?.as_deref() == Some("mesh_topology") {
                tables.extend(self.tables_of(piece)?);
            }
        }
        for piece in 0..self.pieces.len() {
            if tables.iter().all(|table| table.piece != piece) {
                tables.extend(self.named_table(piece));
            }
        }
        tables.retain(|table| self.pieces[table.piece].dims.len() == 2);
        let (chosen, following): (Vec<_>, Vec<_>) =
            tables.iter().filter(|table| table.is_of_nodes).partition(|table| self.is_cut(&table.rows));
        chosen.into_iter().try_for_each(|table| self.keep_nodes_of_rows(table))?;
        following.into_iter().try_for_each(|table| self.keep_rows_of_nodes(table))?;
        tables.iter().try_for_each(|table| self.renumber(table))
    }

    fn tables_of(&self, mesh: usize) -> Result<Vec<Table>> {
        let dim_of = |location: &str| -> Result<Option<Dim>> {
            if let Some(name) = self.pieces[mesh].text(&format!("{location}_dimension"))? {
                return Ok(self.dim_named(mesh, &name));
            }
            let table = self.piece_named_by(mesh, &format!("{location}_node_connectivity"))?;
            let piece = table.or(self.piece_named_by(mesh, &format!("{location}_coordinates"))?);
            Ok(piece.and_then(|piece| self.pieces[piece].dims.first().cloned()))
        };
        let mut tables = Vec::new();
        for (attribute, _) in self.pieces[mesh].attributes.iter() {
            let locations = attribute.strip_suffix("_connectivity").and_then(|name| name.split_once('_'));
            if let Some((from, to)) = locations
                && let Some(piece) = self.piece_named_by(mesh, attribute)?
                && let Some((rows, targets)) = dim_of(from)?.zip(dim_of(to)?)
            {
                let first = self.pieces[piece].attributes.get("start_index")?.and_then(attributes::numbers);
                let first = first.and_then(|first| first.first()?.whole()).unwrap_or(0) as i64;
                let is_of_nodes = to == "node" && from != "node" && self.pieces[piece].dims.contains(&rows);
                tables.push(Table { piece, rows, targets, first, is_of_nodes });
            }
        }
        Ok(tables)
    }

    fn named_table(&self, piece: usize) -> Option<Table> {
        let (array, dims) = (&self.pieces[piece].array, &self.pieces[piece].dims);
        let [_, from, to] = NAMED_TABLES.into_iter().find(|[name, ..]| *name == array.name())?;
        let rows = dims.iter().find(|dim| dim.name == from)?.clone();
        let targets = self.dim_named(piece, to).filter(|_| array.dtype().is_integer())?;
        Some(Table {
            piece,
            rows,
            targets,
            first: 1,
            is_of_nodes: NODE_DIMENSIONS.contains(&to) && from != to,
        })
    }

    /// Each value that points somewhere, with its row.
    fn entries(&self, table: &Table) -> Result<Vec<(usize, u64)>> {
        let piece = &self.pieces[table.piece];
        let (columns, is_by_rows) = (piece.dims[1].length as usize, piece.dims[0] == table.rows);
        let row = |cell: usize| if is_by_rows { cell / columns } else { cell % columns };
        let values = piece.indices(table.first)?.into_iter().enumerate();
        Ok(values
            .filter_map(|(cell, target)| Some((row(cell), target.filter(|&at| at < table.targets.length)?)))
            .collect())
    }

    fn keep_nodes_of_rows(&mut self, table: &Table) -> Result<()> {
        if self.is_cut(&table.targets) {
            let rows = self.renumbering(&table.rows);
            let needed = self.entries(table)?.into_iter().filter(|&(row, _)| rows[row].is_some());
            let nodes: BTreeSet<u64> =
                needed.map(|(_, node)| node).chain(self.positions(&table.targets)).collect();
            self.keep(&table.targets, nodes.into_iter().collect());
        }
        Ok(())
    }

    fn keep_rows_of_nodes(&mut self, table: &Table) -> Result<()> {
        if self.is_cut(&table.targets) {
            let (nodes, mut is_whole) =
                (self.renumbering(&table.targets), vec![true; table.rows.length as usize]);
            for (row, node) in self.entries(table)? {
                is_whole[row] &= nodes[node as usize].is_some();
            }
            self.keep(&table.rows, (0..table.rows.length).filter(|&row| is_whole[row as usize]).collect());
        }
        Ok(())
    }

    /// A neighbour that is cut away becomes the fill value, or else the number before the first.
    fn renumber(&mut self, table: &Table) -> Result<()> {
        if !self.is_cut(&table.targets) {
            return Ok(());
        }
        let (numbers, piece) = (self.renumbering(&table.targets), &mut self.pieces[table.piece]);
        let fill = piece.attributes.get("_FillValue")?.and_then(|fill| fill.values()?.number(0)?.whole());
        let none = fill.unwrap_or(i128::from(table.first) - 1);
        if fill.is_none() && none < 0 && !table.is_of_nodes {
            let marker =
                Values::from(-1i8).cast(&piece.array.dtype()).map_err(|error| piece.array.named(error))?;
            piece.amend_attributes().set("_FillValue", marker.into());
        }
        let new = |old: Option<u64>| match *numbers.get(old? as usize)? {
            Some(new) => Some(i128::from(new) + i128::from(table.first)),
            // No row that is kept has such a node.
            None => Some(none).filter(|_| !table.is_of_nodes),
        };
        let old = piece.indices(table.first)?;
        piece.renumber(old.into_iter().map(new))
    }
}
