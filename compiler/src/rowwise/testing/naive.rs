//! The meaning of each operation, one entry at a time. It shares no kernel with the executor.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use crate::rowwise::{
    Along, Id, Integer, IntegerMatrix, Layout, Number, Op, Parameters, Program, Real, RealMatrix,
    Reals, Table,
};

/// A number with its ordinary arithmetic.
pub trait Plain:
    Number + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Sum
{
    type Primitive;
    fn weight(matrix: &Self::Matrix, row: usize, index: usize) -> Self;
    fn primitive(primitive: &Self::Primitive, operands: &[Self], constants: &[Self]) -> Self;
}

impl Plain for i64 {
    type Primitive = Integer;

    fn weight(matrix: &IntegerMatrix, row: usize, index: usize) -> Self {
        i64::from((*matrix.mantissas.rows(index..index + 1, 1)).as_ref()[0])
            * matrix.multipliers[row]
    }

    fn primitive(primitive: &Integer, x: &[Self], constants: &[Self]) -> Self {
        match *primitive {
            Integer::Rescale(to) => x[0].div_euclid(1 << to.shift).clamp(to.low, to.high()),
            Integer::Lookup { index, first } => {
                let row = Self::primitive(&Integer::Rescale(index), x, constants) - index.low;
                constants[first + row as usize]
            }
            Integer::Divide => x[0].div_euclid(x[1]),
            Integer::Sqrt => x[0].isqrt(),
        }
    }
}

impl Plain for f64 {
    type Primitive = Real;

    fn weight(matrix: &Reals, _: usize, index: usize) -> Self {
        match matrix.rows(index..index + 1, 1) {
            RealMatrix::Single(weights) => (*weights).as_ref()[0].into(),
            RealMatrix::Double(weights) => (*weights).as_ref()[0],
        }
    }

    fn primitive(primitive: &Real, x: &[Self], _: &[Self]) -> Self {
        match primitive {
            Real::Function(function) => function.apply(x[0]),
            Real::Divide => x[0] / x[1],
            Real::Less => f64::from(x[0] < x[1]),
            Real::Assume(_) => x[0],
        }
    }
}

/// The value of node `id`, from those of the nodes before it.
pub fn evaluate<N: Plain>(
    program: &Program<N, N::Primitive>,
    parameters: &Parameters<N>,
    layout: &Layout,
    inputs: &Table<N>,
    earlier: &[Table<N>],
    id: Id,
) -> Table<N> {
    let (node, width) = (&program.nodes[id], program.nodes[id].width);
    let x: Vec<_> = node.operands.iter().map(|&id| &earlier[id]).collect();
    let (pairs, keys): (Vec<_>, Vec<_>) = (layout.pairs().collect(), layout.keys().collect());
    let spread = node.operands.first().map(|&id| program.nodes[id].domain);
    let spread = spread.map_or(Vec::new(), |from| layout.spread(from, node.domain));
    let pairs_of = |row: usize| {
        let first = pairs.partition_point(|pair| pair.0 < row);
        first..first + keys[row].len()
    };
    let weight = |matrix: usize, row: usize, column: usize| {
        N::weight(&parameters.matrices[matrix], row, row * program.matrices[matrix][1] + column)
    };
    let group = |along: Along, row: usize, column: usize| match along {
        Along::Run(run) => x[0].row(row)[column * run..][..run].to_vec(),
        Along::Keys => pairs_of(row).map(|pair| x[0].row(pair)[column]).collect(),
    };
    let first_maximum =
        |group: &[N]| (0..group.len()).fold(0, |at, k| if group[k] > group[at] { k } else { at });
    let maximum = |group: Vec<N>| group[first_maximum(&group)];

    let entry = |row: usize, column: usize| match &node.op {
        Op::Input { first } => inputs.row(row)[first + column],
        Op::Constant { first } => parameters.constants[first + column],
        &Op::Embed { matrix, column: ids } => {
            inputs.row(row)[ids].index().map_or(N::default(), |id| weight(matrix, id, column))
        }
        Op::Linear { factors, offset } => {
            x.iter().zip(factors).fold(*offset, |sum, (x, &by)| sum + by * x.row(row)[column])
        }
        Op::Mul => x[0].row(row)[column] * x[1].row(row)[column / (width / x[1].width)],
        Op::View { shape, strides } => {
            let (mut rest, mut source) = (column, strides.offset);
            for (length, step) in shape.iter().zip(&strides.steps).rev() {
                (rest, source) = (rest / length, source + rest % length * step);
            }
            x[0].row(row)[source]
        }
        Op::Concat => {
            let (mut part, mut column) = (0, column);
            while column >= x[part].width {
                (part, column) = (part + 1, column - x[part].width);
            }
            x[part].row(row)[column]
        }
        Op::Spread => x[0].row(spread[row])[column],
        &Op::Sum(along) => group(along, row, column).into_iter().sum(),
        &Op::Max(along) => maximum(group(along, row, column)),
        &Op::Shortfall(along @ Along::Run(run)) => {
            maximum(group(along, row, column / run)) - x[0].row(row)[column]
        }
        Op::Shortfall(Along::Keys) => {
            maximum(group(Along::Keys, pairs[row].0, column)) - x[0].row(row)[column]
        }
        &Op::ArgMax { run } => N::from_index(first_maximum(&group(Along::Run(run), row, column))),
        &Op::MatMul { matrix } => {
            let [rows, columns] = program.matrices[matrix];
            let run = &x[0].row(row)[column / rows * columns..];
            (0..columns).map(|k| run[k] * weight(matrix, column % rows, k)).sum()
        }
        Op::Scores => {
            let (size, (query, key)) = (x[0].width / width, pairs[row]);
            let head = column * size..(column + 1) * size;
            head.map(|k| x[0].row(query)[k] * x[1].row(key)[k]).sum()
        }
        Op::Mix => {
            let head = column / (width / x[0].width);
            pairs_of(row).map(|pair| x[0].row(pair)[head] * x[1].row(pairs[pair].1)[column]).sum()
        }
        Op::Primitive(primitive) => {
            let operands: Vec<_> = x.iter().map(|x| x.row(row)[column]).collect();
            N::primitive(primitive, &operands, &parameters.constants)
        }
    };
    let entries = 0..layout.height(node.domain) * width;
    Table { width, values: entries.map(|index| entry(index / width, index % width)).collect() }
}
