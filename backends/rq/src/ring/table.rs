//! Ring elements in slot form, stored so that a gate finds all its wires side by side.

use super::Block;

/// One row for each block of slots, and in it one block a wire.
#[derive(Clone, Default)]
pub struct Table {
    pub width: usize,
    pub blocks: Vec<Block>,
}

/// The blocks of one wire, to write to.
pub struct Wire<'a>(Vec<&'a mut Block>);

impl Table {
    pub fn zeros(width: usize, height: usize) -> Self {
        Self { width, blocks: bytemuck::zeroed_vec(width * height) }
    }

    pub fn row(&self, at: usize) -> &[Block] {
        &self.blocks[at * self.width..][..self.width]
    }

    pub fn wire(&self, wire: usize) -> Vec<Block> {
        self.blocks[wire..].iter().step_by(self.width).copied().collect()
    }

    /// For each wire, its blocks in each of some tables of one width.
    pub fn wires_across(tables: &mut [Self]) -> Vec<Vec<Wire<'_>>> {
        let width = tables.first().map_or(0, |table| table.width);
        let mut wires: Vec<Vec<_>> = (0..width).map(|_| Vec::new()).collect();
        for (at, table) in tables.iter_mut().enumerate() {
            let height = table.blocks.len() / width;
            wires.iter_mut().for_each(|wire| wire.push(Wire(Vec::with_capacity(height))));
            for row in table.blocks.chunks_mut(width) {
                wires.iter_mut().zip(row).for_each(|(wire, block)| wire[at].0.push(block));
            }
        }
        wires
    }
}

impl Wire<'_> {
    pub fn blocks(&mut self) -> impl Iterator<Item = &mut Block> {
        self.0.iter_mut().map(|block| &mut **block)
    }
}
