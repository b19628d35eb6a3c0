//! Cuts a matrix into tiles of one block each. A tile is committed row by row, padded with zeros.

use ark_bn254::Fr;

use crate::vectors::eq_range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
    /// Powers of two, whose product is the length of a block.
    pub tile_rows: usize,
    pub tile_columns: usize,
}

impl Grid {
    /// With the fewest tiles, and among those with the widest.
    pub fn new([rows, columns]: [usize; 2], block_variables: usize) -> Self {
        let with = |down: usize| {
            let (tile_rows, tile_columns) = (1 << down, 1 << (block_variables - down));
            Self { rows, columns, tile_rows, tile_columns }
        };
        let fewer = |best: Self, next: Self| if next.tiles() < best.tiles() { next } else { best };
        (1..=block_variables).map(with).fold(with(0), fewer)
    }

    pub fn block(&self) -> usize {
        self.tile_rows * self.tile_columns
    }

    pub fn tiles_down(&self) -> usize {
        self.rows.div_ceil(self.tile_rows)
    }

    pub fn tiles_across(&self) -> usize {
        self.columns.div_ceil(self.tile_columns)
    }

    /// They are numbered row by row.
    pub fn tiles(&self) -> usize {
        self.tiles_down() * self.tiles_across()
    }

    /// The row and column of a tile's cell, which may lie in the padding.
    pub fn place(&self, tile: usize, cell: usize) -> [usize; 2] {
        let (down, across) = (tile / self.tiles_across(), tile % self.tiles_across());
        self.place_from([down * self.tile_rows, across * self.tile_columns], cell)
    }

    /// The same, given the place of the tile's first cell.
    #[inline(always)]
    pub fn place_from(&self, [top, left]: [usize; 2], cell: usize) -> [usize; 2] {
        [
            top + (cell >> self.tile_columns.trailing_zeros()),
            left + (cell & (self.tile_columns - 1)),
        ]
    }

    /// The matrix's value at a point is a weighted sum of its tiles' values at one point of theirs.
    /// Gives that point and the weights.
    pub fn in_tiles(&self, rows: &[Fr], columns: &[Fr]) -> (Vec<Fr>, Vec<Fr>) {
        let (down, rows) = rows.split_at(rows.len() - self.tile_rows.ilog2() as usize);
        let (across, columns) =
            columns.split_at(columns.len() - self.tile_columns.ilog2() as usize);
        let (down, across) =
            (eq_range(down, 0..self.tiles_down()), eq_range(across, 0..self.tiles_across()));
        let weights = down.iter().flat_map(|down| across.iter().map(move |across| *down * across));
        ([rows, columns].concat(), weights.collect())
    }
}
