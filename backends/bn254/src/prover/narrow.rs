//! A table of integers in as few bytes as its range needs. Fresh memory costs more than packing.

use rayon::prelude::*;
use vhec_compiler::rowwise::Table;
use vhec_core::field::LANES;
use vhec_core::vectorized;

const TASK: usize = 1 << 14;

pub struct Narrow {
    pub width: usize,
    pub least: i64,
    pub greatest: i64,
    /// Each entry less the least.
    excesses: Excesses,
}

enum Excesses {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Word(Vec<u32>),
    Long(Vec<u64>),
}

macro_rules! with_excesses {
    ($narrow:expr, |$excesses:ident| $body:expr) => {
        match &$narrow.excesses {
            Excesses::Byte($excesses) => $body,
            Excesses::Short($excesses) => $body,
            Excesses::Word($excesses) => $body,
            Excesses::Long($excesses) => $body,
        }
    };
}

impl Narrow {
    pub fn new(Table { width, values }: &Table<i64>) -> Self {
        let join = |a: [i64; 2], b: [i64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let in_task = |values: &[i64]| {
            vectorized!(|simd| values.iter().fold([values[0]; 2], |all, &it| join(all, [it; 2])))
        };
        let [least, greatest] =
            values.par_chunks(TASK).map(in_task).reduce_with(join).unwrap_or([0; 2]);
        let excesses = values.par_iter().with_min_len(TASK).map(move |it| it.wrapping_sub(least));
        let excesses = match greatest.abs_diff(least) {
            ..0x100 => Excesses::Byte(excesses.map(|it| it as u8).collect()),
            0x100..0x1_0000 => Excesses::Short(excesses.map(|it| it as u16).collect()),
            0x1_0000..0x1_0000_0000 => Excesses::Word(excesses.map(|it| it as u32).collect()),
            _ => Excesses::Long(excesses.map(|it| it as u64).collect()),
        };
        Self { width: *width, least, greatest, excesses }
    }

    #[inline(always)]
    fn entry(&self, excess: impl Into<u64>) -> i64 {
        self.least.wrapping_add_unsigned(excess.into())
    }

    /// Writes `rule` of each entry of a row.
    #[inline(always)]
    pub fn map_row<T>(&self, row: usize, out: &mut [T], rule: impl Fn(i64) -> T) {
        with_excesses!(self, |excesses| {
            for (out, &excess) in out.iter_mut().zip(&excesses[row * self.width..][..self.width]) {
                *out = rule(self.entry(excess));
            }
        });
    }

    /// A column's entries from a row on, with zeros past the last.
    #[inline(always)]
    pub fn lanes(&self, row: usize, column: usize) -> [i64; LANES] {
        let at = |lane: usize| (row + lane) * self.width + column;
        with_excesses!(self, |excesses| {
            std::array::from_fn(|lane| excesses.get(at(lane)).map_or(0, |&it| self.entry(it)))
        })
    }

    pub fn table(&self) -> Table<i64> {
        let values = with_excesses!(self, |all| all.iter().map(|&it| self.entry(it)).collect());
        Table { width: self.width, values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_range_is_kept_exactly() {
        for bits in 0..64 {
            for greatest in [(1i64 << bits).wrapping_sub(4), (1i64 << bits).wrapping_sub(3)] {
                let table = Table { width: 2, values: vec![-3, greatest, greatest / 2, -1] };
                let narrow = Narrow::new(&table);
                assert_eq!(narrow.table(), table);
                assert_eq!(narrow.lanes(0, 1), [greatest, -1, 0, 0, 0, 0, 0, 0]);
            }
        }
    }
}
