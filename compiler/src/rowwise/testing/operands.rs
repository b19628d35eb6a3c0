//! Finds and prepares operands and parameters for a random program's next node.

use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::{Case, Size, evaluate};
use crate::layered::Strides;
use crate::rowwise::Domain::{self, Fixed, Rows};
use crate::rowwise::{Id, Integer, IntegerMatrix, Op, Quantiser};

pub struct Builder {
    pub case: Case,
    pub rng: Xoshiro256PlusPlus,
    pub size: Size,
    /// The rows of the matrices that are embedded. Public column 0 is below it.
    pub ids: usize,
}

impl Builder {
    pub fn push(
        &mut self,
        op: Op<i64, Integer>,
        operands: &[Id],
        domain: Domain,
        width: usize,
    ) -> Id {
        let Case { program, parameters, layout, inputs, values, bounds } = &mut self.case;
        let id = program.push(op, operands, domain, width);
        bounds.extend(program, parameters).expect("the operands are narrow enough");
        values.push(evaluate(program, parameters, layout, inputs, values, id));
        id
    }

    pub fn beside(&mut self, op: Op<i64, Integer>, operands: &[Id]) -> Id {
        self.push(op, operands, self.domain(operands[0]), self.width(operands[0]))
    }

    pub fn primitive(&mut self, primitive: Integer, x: Id) -> Id {
        self.beside(Op::Primitive(primitive), &[x])
    }

    pub fn domain(&self, x: Id) -> Domain {
        self.case.program.nodes[x].domain
    }

    pub fn width(&self, x: Id) -> usize {
        self.case.program.nodes[x].width
    }

    pub fn any(&mut self) -> Id {
        if self.rng.random_ratio(1, 8) {
            return self.any_in(Fixed);
        }
        self.rng.random_range(0..self.case.values.len())
    }

    pub fn any_in(&mut self, domain: Domain) -> Id {
        let reaches = |from| from == domain || from == Fixed || (from == Rows && domain != Fixed);
        let sources = (0..self.case.values.len()).filter(|&x| reaches(self.domain(x)));
        let sources = sources.collect_vec();
        let x = sources[self.rng.random_range(0..sources.len())];
        self.spread(x, domain)
    }

    pub fn spread(&mut self, x: Id, domain: Domain) -> Id {
        if self.domain(x) == domain {
            x
        } else {
            self.push(Op::Spread, &[x], domain, self.width(x))
        }
    }

    pub fn shaped(&mut self, domain: Domain, width: usize) -> Id {
        let mut x = self.any_in(domain);
        let copies = width.div_ceil(self.width(x));
        if copies > 1 {
            x = self.push(Op::Concat, &vec![x; copies], domain, copies * self.width(x));
        }
        let offset = self.rng.random_range(0..=self.width(x) - width);
        let slice = Op::View { shape: vec![width], strides: Strides { offset, steps: vec![1] } };
        if self.width(x) == width { x } else { self.push(slice, &[x], domain, width) }
    }

    /// Fits the values of this job. Half the time it fits too tightly, and they saturate.
    pub fn quantiser(&mut self, x: Id, bits: RangeInclusive<u32>) -> Quantiser {
        let values = self.case.values[x].values.iter().copied();
        let (low, high) = values.minmax().into_option().unwrap_or_default();
        let bits = self.rng.random_range(bits);
        let spare = if self.rng.random() { 2 } else { -1 };
        let shift = ((high - low).max(1).ilog2() + 1).saturating_add_signed(spare);
        let shift = shift.saturating_sub(bits);
        Quantiser { shift, low: (low.midpoint(high) >> shift) - (1 << (bits - 1)), bits }
    }

    /// With magnitudes below `2^bits`.
    pub fn narrow(&mut self, x: Id, bits: u32) -> Id {
        if self.case.bounds.of(x).bits() <= bits {
            return x;
        }
        let values = self.case.values[x].values.iter();
        let length = values.fold(1, |all, x| all | x.unsigned_abs()).ilog2() + 1;
        let bits = if self.rng.random() { 16 } else { self.rng.random_range(8..=bits) };
        let shift = (length + self.rng.random_range(0..3)).saturating_sub(bits);
        self.primitive(Integer::Rescale(Quantiser { shift, low: -1 << (bits - 1), bits }), x)
    }

    /// Half the time with so few distinct values that maxima tie.
    pub fn tied(&mut self, x: Id) -> Id {
        let x = self.narrow(x, 48);
        let coarse = Integer::Rescale(self.quantiser(x, 1..=3));
        if self.rng.random() { x } else { self.primitive(coarse, x) }
    }

    pub fn at_least(&mut self, x: Id, low: i64) -> Id {
        let x = self.narrow(x, 30);
        if self.rng.random() {
            let square = self.beside(Op::Mul, &[x, x]);
            return self.beside(Op::Linear { factors: vec![1], offset: low }, &[square]);
        }
        let quantiser = Quantiser { low, ..self.quantiser(x, 1..=24) };
        self.primitive(Integer::Rescale(quantiser), x)
    }

    /// Now and then shares the table of an earlier lookup.
    pub fn read_table(&mut self, index: Quantiser, x: Id) -> Id {
        let earlier = self.case.program.nodes.iter().find_map(|node| match node.op {
            Op::Primitive(Integer::Lookup { index: other, first }) => {
                (other.bits == index.bits).then_some(first)
            }
            _ => None,
        });
        let bits = if self.rng.random() { 30 } else { 12 };
        let first = earlier.unwrap_or_else(|| self.constants(1 << index.bits, bits));
        self.primitive(Integer::Lookup { index, first }, x)
    }

    pub fn constants(&mut self, count: usize, bits: u32) -> usize {
        let constants = (0..count).map(|_| self.signed(bits)).collect_vec();
        self.case.parameters.constants.extend(constants);
        self.case.program.constants += count;
        self.case.program.constants - count
    }

    /// Shares an earlier matrix of the same shape, as tied embeddings do.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> usize {
        let shapes = &mut self.case.program.matrices;
        if let Some(earlier) = shapes.iter().position(|&shape| shape == [rows, columns]) {
            return earlier;
        }
        shapes.push([rows, columns]);
        let bits = if self.rng.random() { 15 } else { self.rng.random_range(1..15) };
        let mantissas = (0..rows * columns).map(|_| self.signed(bits) as i16).collect_vec();
        let multipliers = (0..rows).map(|_| self.rng.random_range(1..=16)).collect();
        let matrices = &mut self.case.parameters.matrices;
        matrices.push(IntegerMatrix { mantissas: Arc::new(mantissas), multipliers });
        matrices.len() - 1
    }

    /// In `-2^bits..2^bits`, and often at one end.
    pub fn signed(&mut self, bits: u32) -> i64 {
        let most = 1i64 << bits;
        self.rng.random_range(-most - most / 8..most + most / 8).clamp(-most, most - 1)
    }

    pub fn side(&mut self) -> usize {
        self.rng.random_range(1..=self.size.width)
    }

    pub fn divisor(&mut self, of: usize) -> usize {
        let divisors = (1..=of).filter(|&divisor| of.is_multiple_of(divisor)).collect_vec();
        divisors[self.rng.random_range(0..divisors.len())]
    }
}
