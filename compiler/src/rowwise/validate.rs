//! Checks every invariant of a [`Program`], so that one read from outside is safe to work on.

use super::{
    Along, Domain, Id, Integer, IntegerMatrix, Node, Op, Parameters, Program, Quantiser, Real,
};
use crate::layered::ensure;
use crate::limits::RANK;

/// The most nodes, and the most matrices.
pub const MAX_NODES: usize = 1 << 21;
/// The most columns of a value, and the most rows or columns of a matrix.
pub const MAX_WIDTH: usize = 1 << 24;
/// The most columns of all values together, and the most constants.
pub const MAX_COLUMNS: usize = 1 << 27;
/// The most columns of all operands together, which bounds the work of a pass over the program.
const MAX_READS: usize = 1 << 29;
/// The most entries of all matrices together.
const MAX_WEIGHTS: usize = 1 << 37;

/// The part of validation that depends on the primitive.
pub trait Check {
    /// For a node of `width`, on operands of these widths, in a program with so many constants.
    fn check(&self, operands: &[usize], width: usize, constants: usize) -> Result<(), String>;
}

impl<N, P: Check> Program<N, P> {
    /// Names the first broken invariant or limit.
    pub fn validate(&self) -> Result<(), String> {
        let count = self.nodes.len().max(self.matrices.len());
        ensure!(count <= MAX_NODES, "the program has more than {MAX_NODES} nodes or matrices");
        ensure!(self.inputs <= MAX_WIDTH, "the program has more than {MAX_WIDTH} inputs");
        ensure!(self.constants <= MAX_COLUMNS, "the program has more than {MAX_COLUMNS} constants");
        let mut weights = 0;
        for (index, &[rows, columns]) in self.matrices.iter().enumerate() {
            let fits = [rows, columns].iter().all(|side| (1..=MAX_WIDTH).contains(side));
            ensure!(fits, "matrix {index} is {rows} by {columns}; a side has 1 to {MAX_WIDTH}");
            weights += rows * columns;
            ensure!(weights <= MAX_WEIGHTS, "the program has more than {MAX_WEIGHTS} weights");
        }
        let (mut columns, mut reads) = (0, 0);
        for (id, node) in self.nodes.iter().enumerate() {
            self.validate_node(id).map_err(|cause| format!("node {id}: {cause}"))?;
            columns += node.width;
            reads += node.operands.iter().map(|&operand| self.nodes[operand].width).sum::<usize>();
            ensure!(columns <= MAX_COLUMNS, "the program has more than {MAX_COLUMNS} columns");
            ensure!(reads <= MAX_READS, "the program reads more than {MAX_READS} columns");
        }
        ensure!(!self.outputs.is_empty(), "the program has no output");
        for &output in &self.outputs {
            let domain = self.nodes.get(output).map(|node| node.domain);
            ensure!(domain == Some(Domain::Answers), "output {output} is not a node of answers");
        }
        ensure!(self.output_width() <= MAX_WIDTH, "the program has more than {MAX_WIDTH} outputs");
        let ordered = self.cuts.is_sorted() && self.cuts.last() <= Some(&self.nodes.len());
        ensure!(ordered, "the cuts are out of order, or lie past the last node");
        Ok(())
    }

    fn validate_node(&self, id: Id) -> Result<(), String> {
        let Node { op, operands, domain, width } = &self.nodes[id];
        ensure!((1..=MAX_WIDTH).contains(width), "its width is {width}, not 1 to {MAX_WIDTH}");
        ensure!(operands.iter().all(|&operand| operand < id), "an operand does not come before it");
        let (domains, widths): (Vec<_>, Vec<_>) =
            operands.iter().map(|&id| (self.nodes[id].domain, self.nodes[id].width)).unzip();
        ensure!(domains_fit(op, &domains, *domain), "it cannot make {domain:?} of {domains:?}");
        if let Op::Primitive(primitive) = op {
            return primitive.check(&widths, *width, self.constants);
        }
        let fit = self.widths_fit(op, &widths, *width);
        ensure!(fit, "its operation cannot make a width of {width} from {widths:?}");
        Ok(())
    }

    fn widths_fit(&self, op: &Op<N, P>, operands: &[usize], width: usize) -> bool {
        let runs = |total: usize, run: usize| total.is_multiple_of(run).then(|| total / run);
        match (op, operands) {
            (&Op::Input { first }, []) => first.saturating_add(width) <= self.inputs,
            (&Op::Constant { first }, []) => first.saturating_add(width) <= self.constants,
            (&Op::Embed { matrix, column }, []) => {
                column < self.inputs && self.matrices.get(matrix).is_some_and(|it| it[1] == width)
            }
            (Op::Linear { factors, .. }, _) => {
                factors.len() == operands.len() && operands.iter().all(|&from| from == width)
            }
            (Op::Mul, &[left, right]) | (Op::Mix, &[right, left]) => {
                left == width && width.is_multiple_of(right)
            }
            (Op::View { shape, strides }, &[from]) => {
                let size = shape.iter().try_fold(1usize, |size, &length| size.checked_mul(length));
                let reach = |last: usize, (&length, &step): (&usize, &usize)| {
                    last.saturating_add(step.saturating_mul(length - 1))
                };
                shape.len() == strides.steps.len()
                    && shape.len() <= 2 * RANK
                    && size == Some(width)
                    && shape.iter().zip(&strides.steps).fold(strides.offset, reach) < from
            }
            (Op::Concat, _) => operands.iter().sum::<usize>() == width,
            (
                Op::Spread
                | Op::Sum(Along::Keys)
                | Op::Max(Along::Keys)
                | Op::Shortfall(Along::Keys),
                &[from],
            ) => from == width,
            (
                &(Op::Sum(Along::Run(run)) | Op::Max(Along::Run(run)) | Op::ArgMax { run }),
                &[from],
            ) => runs(from, run) == Some(width),
            (&Op::Shortfall(Along::Run(run)), &[from]) => from == width && from.is_multiple_of(run),
            (&Op::MatMul { matrix }, &[from]) => {
                self.matrices.get(matrix).is_some_and(|&[rows, columns]| {
                    runs(from, columns).is_some_and(|runs| runs * rows == width)
                })
            }
            (Op::Scores, &[queries, keys]) => queries == keys && keys.is_multiple_of(width),
            _ => false,
        }
    }
}

fn domains_fit<N, P>(op: &Op<N, P>, operands: &[Domain], domain: Domain) -> bool {
    use Domain::{Answers, Fixed, Pairs, Rows};
    let signature = (operands, domain);
    match op {
        Op::Input { .. } | Op::Embed { .. } => domain == Rows,
        Op::Constant { .. } => domain == Fixed,
        Op::Spread => matches!(signature, ([Fixed], _) | ([Rows], Pairs | Answers)),
        Op::Sum(Along::Keys) | Op::Max(Along::Keys) => matches!(signature, ([Pairs], Rows)),
        Op::Shortfall(Along::Keys) => matches!(signature, ([Pairs], Pairs)),
        Op::Scores => matches!(signature, ([Rows, Rows], Pairs)),
        Op::Mix => matches!(signature, ([Pairs, Rows], Rows)),
        _ => operands.iter().all(|&operand| operand == domain),
    }
}

fn check_elementwise(operands: &[usize], count: usize, width: usize) -> Result<(), String> {
    let fit = operands.len() == count && operands.iter().all(|&operand| operand == width);
    ensure!(fit, "it needs {count} operands of width {width}, and has {operands:?}");
    Ok(())
}

impl Check for Real {
    fn check(&self, operands: &[usize], width: usize, _: usize) -> Result<(), String> {
        if let Self::Assume(bounds) = self {
            let fit = [&bounds.low, &bounds.high].iter().all(|it| [1, width].contains(&it.len()));
            ensure!(fit, "its bounds do not fit a width of {width}");
        }
        let count = if matches!(self, Self::Divide | Self::Less) { 2 } else { 1 };
        check_elementwise(operands, count, width)
    }
}

impl Check for Integer {
    fn check(&self, operands: &[usize], width: usize, constants: usize) -> Result<(), String> {
        match *self {
            Self::Rescale(quantiser) => quantiser.validate()?,
            Self::Lookup { index, first } => {
                index.validate()?;
                ensure!((6..=16).contains(&index.bits), "a table's index has 6 to 16 bits");
                let inside = first.saturating_add(1 << index.bits) <= constants;
                ensure!(inside, "its table runs past the last constant");
            }
            Self::Divide | Self::Sqrt => {}
        }
        check_elementwise(operands, if *self == Self::Divide { 2 } else { 1 }, width)
    }
}

impl Quantiser {
    pub fn validate(&self) -> Result<(), String> {
        let Self { shift, low, bits } = *self;
        ensure!((1..=62).contains(&bits), "a quantiser has 1 to 62 bits, not {bits}");
        ensure!(shift <= 62, "a quantiser shifts by at most 62 bits, not {shift}");
        ensure!(low.unsigned_abs() <= 1 << 61, "a quantiser's range overflows");
        Ok(())
    }
}

impl Parameters<i64> {
    /// Checks that these have the shapes that a valid program declares.
    pub fn validate<P>(&self, program: &Program<i64, P>) -> Result<(), String> {
        let counts = [self.constants.len(), self.matrices.len()];
        let expected = [program.constants, program.matrices.len()];
        ensure!(
            counts == expected,
            "there are {counts:?} constants and matrices, not {expected:?}"
        );
        for (index, &[rows, columns]) in program.matrices.iter().enumerate() {
            let IntegerMatrix { mantissas, multipliers } = &self.matrices[index];
            let fit = multipliers.len() == rows && mantissas.size() == rows * columns;
            ensure!(fit, "matrix {index} is not {rows} by {columns}");
            let positive = multipliers.iter().all(|&multiplier| multiplier > 0);
            ensure!(positive, "matrix {index} has a multiplier that is not positive");
        }
        Ok(())
    }
}
