//! HDF4's skipping Huffman coding: an adaptive prefix code on semi-splayed trees. Bytes take the
//! trees in turn, so that each byte of an element can have a code of its own.

use crate::Result;
use crate::codec::{Codec, Opening, Progress, Resumable, resumable};
use crate::limits::MAX_HUFFMAN_TREES;

/// Nodes below this number are inner ones, and node `FIRST_LEAF + b` stands for the byte `b`.
const FIRST_LEAF: usize = 256;
const ROOT: usize = 0;

#[derive(Debug)]
pub struct SkippingHuffman {
    trees: usize,
}

impl SkippingHuffman {
    pub fn new(trees: u32) -> Result<Self> {
        ensure!(trees > 0, Corrupt, "skipping Huffman coding has a skip size of zero");
        ensure!(trees <= MAX_HUFFMAN_TREES, Limit, "the skip size {trees} passes {MAX_HUFFMAN_TREES}");
        Ok(Self { trees: trees as usize })
    }

    fn decoder(&self) -> Decoder {
        Decoder { trees: vec![Tree::balanced(); self.trees], turn: 0, node: ROOT, bit: 0 }
    }
}

impl Codec for SkippingHuffman {
    fn name(&self) -> String {
        format!("skipping-huffman:{}", self.trees)
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        resumable::fill(self.decoder(), stored, out)
    }

    fn resumable(&self, _head: &[u8], _len: usize) -> Result<Option<Opening>> {
        Ok(Some(Opening::new(self.decoder(), self.trees * size_of::<Tree>())))
    }
}

/// The root starts as its own left child, and that slot takes part in the rotations.
#[derive(Clone)]
struct Tree {
    children: [[u16; 2]; FIRST_LEAF],
    parents: [u8; 2 * FIRST_LEAF],
}

impl Tree {
    fn balanced() -> Self {
        Self {
            children: std::array::from_fn(|node| [2 * node as u16, 2 * node as u16 + 1]),
            parents: std::array::from_fn(|node| (node / 2) as u8),
        }
    }

    /// Halves the depth of a leaf, by swapping every second node on its path with its uncle.
    fn splay(&mut self, mut node: usize) {
        while node != ROOT && usize::from(self.parents[node]) != ROOT {
            let parent = usize::from(self.parents[node]);
            let grandparent = usize::from(self.parents[parent]);
            let far_side = usize::from(usize::from(self.children[grandparent][0]) == parent);
            let uncle = std::mem::replace(&mut self.children[grandparent][far_side], node as u16);
            let own_side = usize::from(usize::from(self.children[parent][0]) != node);
            self.children[parent][own_side] = uncle;
            self.parents[node] = grandparent as u8;
            self.parents[usize::from(uncle)] = parent as u8;
            node = grandparent;
        }
    }
}

#[derive(Clone)]
struct Decoder {
    trees: Vec<Tree>,
    turn: usize,
    /// How far the code that is being read has led.
    node: usize,
    /// The bits of the first byte of input that are used up.
    bit: usize,
}

impl Resumable for Decoder {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress> {
        let (mut node, mut bit, mut produced) = (self.node, self.bit, 0);
        'bytes: for slot in out {
            let tree = &mut self.trees[self.turn];
            while node < FIRST_LEAF {
                let Some(byte) = input.get(bit / 8) else { break 'bytes };
                node = tree.children[node][usize::from(byte >> (7 - bit % 8) & 1)].into();
                bit += 1;
            }
            tree.splay(node);
            *slot = (node - FIRST_LEAF) as u8;
            (node, produced) = (ROOT, produced + 1);
            self.turn = if self.turn + 1 == self.trees.len() { 0 } else { self.turn + 1 };
        }
        (self.node, self.bit) = (node, bit % 8);
        Ok(Progress { consumed: bit / 8, produced })
    }

    fn fork(&self) -> Box<dyn Resumable> {
        Box::new(self.clone())
    }
}
