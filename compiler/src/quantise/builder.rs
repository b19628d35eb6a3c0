//! Appends integer nodes, and proves each one's bounds as it goes.

use itertools::Itertools;

use super::{Archive, Mode};
use crate::rowwise::{
    Bounds, Domain, Id, Integer, IntegerMatrix, IntegerProgram, Interval, Op, Parameters, Quantiser,
};
use crate::{Diagnostic, Span};

pub type Built<T> = Result<T, Diagnostic>;
/// A factor and a node: a term of [`Builder::sum`].
pub type Multiple = (i64, Id);

pub const NARROW: &str =
    "narrow the inputs' ranges, or promise a range with `assume … in low..high`";

pub struct Builder<'a> {
    pub mode: Mode,
    pub real: &'a Parameters<f64>,
    pub archive: &'a dyn Archive,
    pub program: IntegerProgram,
    pub parameters: Parameters<i64>,
    pub bounds: Bounds,
    pub spans: Vec<Span>,
    /// The source of the nodes that are being added.
    pub span: Span,
}

impl Builder<'_> {
    pub fn push(
        &mut self,
        op: Op<i64, Integer>,
        operands: &[Id],
        domain: Domain,
        width: usize,
    ) -> Built<Id> {
        let id = self.program.push(op, operands, domain, width);
        self.spans.push(self.span.clone());
        self.bounds.extend(&self.program, &self.parameters).map_err(|unbounded| {
            let error = Diagnostic::new(&self.span, "this cannot be computed on integers");
            error.label(unbounded.cause.to_string()).help(NARROW)
        })?;
        Ok(id)
    }

    /// A node in its first operand's domain and width.
    pub fn beside(&mut self, op: Op<i64, Integer>, operands: &[Id]) -> Built<Id> {
        let first = &self.program.nodes[operands[0]];
        self.push(op, operands, first.domain, first.width)
    }

    pub fn rescale(&mut self, node: Id, quantiser: Quantiser) -> Built<Id> {
        self.beside(Op::Primitive(Integer::Rescale(quantiser)), &[node])
    }

    /// `max(node, low)`.
    pub fn at_least(&mut self, node: Id, low: i64) -> Built<Id> {
        let bounds = self.bounds.of(node);
        if bounds.low >= low.into() {
            return Ok(node);
        }
        self.rescale(node, Quantiser { shift: 0, low, bits: bounds.bits().max(1) })
    }

    /// Where the entries start among the constants.
    pub fn store(&mut self, entries: &[i64]) -> usize {
        self.parameters.constants.extend(entries);
        self.program.constants = self.parameters.constants.len();
        self.program.constants - entries.len()
    }

    pub fn store_matrix(&mut self, matrix: IntegerMatrix, columns: usize) -> usize {
        self.program.matrices.push([matrix.multipliers.len(), columns]);
        self.parameters.matrices.push(matrix);
        self.program.matrices.len() - 1
    }

    fn constant(&mut self, entries: &[i64], domain: Domain) -> Built<Id> {
        let first = self.store(entries);
        let constant = self.push(Op::Constant { first }, &[], Domain::Fixed, entries.len())?;
        self.push(Op::Spread, &[constant], domain, entries.len())
    }

    /// `node` times a factor for each column.
    pub fn times(&mut self, node: Id, factors: &[i64]) -> Built<Multiple> {
        // A column that is always zero may have any factor, however large.
        let columns = factors.iter().zip(self.bounds.columns(node));
        let factors = columns.map(|(&factor, bounds)| (bounds.magnitude() > 0).then_some(factor));
        let factors = factors.collect_vec();
        if factors.iter().flatten().all_equal() {
            return Ok((factors.into_iter().flatten().next().unwrap_or(0), node));
        }
        let factors = factors.into_iter().map(Option::unwrap_or_default).collect_vec();
        let factors = self.constant(&factors, self.program.nodes[node].domain)?;
        Ok((1, self.beside(Op::Mul, &[node, factors])?))
    }

    /// `Σ factor · node`, plus an offset for each column.
    pub fn sum(&mut self, terms: &[Multiple], offsets: &[i64], domain: Domain) -> Built<Id> {
        let mut terms = terms.iter().copied().filter(|&(factor, _)| factor != 0).collect_vec();
        let mut offset = offsets[0];
        if !offsets.iter().all_equal() {
            terms.push((1, self.constant(offsets, domain)?));
            offset = 0;
        }
        if let ([(1, node)], 0) = (&terms[..], offset) {
            return Ok(*node);
        }
        let (factors, operands): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        self.push(Op::Linear { factors, offset }, &operands, domain, offsets.len())
    }

    /// `factors · node + offset`.
    pub fn affine(&mut self, node: Id, factors: &[i64], offset: i64) -> Built<Id> {
        let term = self.times(node, factors)?;
        self.sum(&[term], &vec![offset; factors.len()], self.program.nodes[node].domain)
    }

    pub fn magnitudes(&self, node: Id) -> Vec<f64> {
        self.bounds.columns(node).iter().map(|bounds| bounds.magnitude() as f64).collect()
    }

    pub fn bits(&self, node: Id) -> u32 {
        self.bounds.of(node).bits()
    }

    pub fn holds(&self, node: Id, quantiser: Quantiser) -> bool {
        let Interval { low, high } = self.bounds.of(node);
        low >= quantiser.low.into() && high <= quantiser.high().into()
    }

    /// The far narrower node that this one repeats, if it is such a view.
    pub fn repeated(&self, node: Id) -> Option<Id> {
        let nodes = &self.program.nodes;
        let &operand = nodes[node].operands.first()?;
        let repeats = 4 * nodes[operand].width <= nodes[node].width;
        (matches!(nodes[node].op, Op::View { .. }) && repeats).then_some(operand)
    }
}

/// The quantiser for `bits` with the sign.
pub fn signed(bits: u32) -> Quantiser {
    Quantiser { shift: 0, low: -1 << (bits - 1), bits }
}
