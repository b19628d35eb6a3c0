//! Seeded integer programs that are valid and bounded, and use every operation.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::operands::Builder;
use crate::layered::Strides;
use crate::rowwise::Domain::{Answers, Fixed, Pairs, Rows};
use crate::rowwise::{
    Along, Bounds, Id, Integer, IntegerProgram, Interval, Layout, Op, Parameters, Quantiser,
    Sequence, Table,
};

/// Upper limits, which a case seldom reaches.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub sequences: usize,
    /// Of one sequence.
    pub rows: usize,
    /// Of an input, a constant or a matrix. Other values may be a few times wider.
    pub width: usize,
    /// Each step adds an operation, and what prepares its operands. Every [`Size::ROUND`] steps
    /// use each kind once.
    pub steps: usize,
}

impl Size {
    pub const ROUND: usize = STEPS.len();
    pub const SMALL: Self = Self { sequences: 3, rows: 6, width: 9, steps: Self::ROUND };
}

/// A program and a job. Every node reaches an output.
#[derive(Clone)]
pub struct Case {
    pub program: IntegerProgram,
    pub parameters: Parameters<i64>,
    pub layout: Layout,
    pub inputs: Table<i64>,
    /// Each node's value, by the naive interpreter.
    pub values: Vec<Table<i64>>,
    pub bounds: Bounds,
}

impl Case {
    pub fn random(seed: u64) -> Self {
        Self::sized(seed, Size::SMALL)
    }

    pub fn sized(seed: u64, size: Size) -> Self {
        let mut builder = Builder::new(seed, size);
        let mut steps = STEPS;
        for step in 0..size.steps {
            if step % steps.len() == 0 {
                steps.shuffle(&mut builder.rng);
            }
            steps[step % steps.len()](&mut builder);
        }
        builder.finish()
    }

    /// The outputs side by side.
    pub fn outputs(&self) -> Table<i64> {
        let parts = |row| self.program.outputs.iter().flat_map(move |&id| self.values[id].row(row));
        let values = (0..self.layout.height(Answers)).flat_map(parts).copied().collect();
        Table { width: self.program.output_width(), values }
    }
}

const STEPS: [fn(&mut Builder) -> Id; 22] = [
    Builder::input,
    Builder::constant,
    Builder::embed,
    Builder::linear,
    Builder::multiply,
    Builder::view,
    Builder::concat,
    |b| b.any_in(Pairs),
    |b| b.any_in(Answers),
    |b| b.over_runs(|run| Op::Sum(Along::Run(run))),
    |b| b.over_runs(|run| Op::Max(Along::Run(run))),
    |b| b.over_runs(|run| Op::Shortfall(Along::Run(run))),
    |b| b.over_runs(|run| Op::ArgMax { run }),
    |b| b.over_keys(Op::Sum(Along::Keys)),
    |b| b.over_keys(Op::Max(Along::Keys)),
    |b| b.over_keys(Op::Shortfall(Along::Keys)),
    Builder::matmul,
    Builder::attend,
    Builder::rescale,
    Builder::lookup,
    Builder::divide,
    Builder::root,
];

impl Builder {
    fn new(seed: u64, size: Size) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let sequences = (0..rng.random_range(1..=size.sequences)).map(|index| {
            let rows = rng.random_range(1..=size.rows);
            Sequence { rows, answers: rng.random_range(usize::from(index == 0)..=rows) }
        });
        let layout = Layout { sequences: sequences.collect() };
        let (ids, width) = (rng.random_range(1..=size.width), 1 + rng.random_range(1..=size.width));
        let most = 1i64 << rng.random_range(3..24);
        let range = |column| if column == 0 { 0..=ids as i64 - 1 } else { -most..=most };
        let entries = 0..layout.height(Rows) * width;
        let values = entries.map(|index| rng.random_range(range(index % width))).collect();
        let intervals = (0..width).map(range).map(|it| Interval::new(*it.start(), *it.end()));
        let case = Case {
            program: IntegerProgram::new(width),
            parameters: Parameters { constants: Vec::new(), matrices: Vec::new() },
            layout,
            inputs: Table { width, values },
            values: Vec::new(),
            bounds: Bounds::new(intervals.collect(), size.rows),
        };
        let mut builder = Self { case, rng, size, ids };
        builder.push(Op::Input { first: 0 }, &[], Rows, width);
        builder.constant();
        builder
    }

    fn finish(mut self) -> Case {
        let mut unused = vec![true; self.case.values.len()];
        self.case.program.nodes.iter().flat_map(|it| &it.operands).for_each(|&x| unused[x] = false);
        for mut x in unused.into_iter().positions(|unused| unused) {
            if self.domain(x) == Pairs {
                x = self.narrow(x, 48);
                x = self.push(Op::Sum(Along::Keys), &[x], Rows, self.width(x));
            }
            let output = self.spread(x, Answers);
            self.case.program.outputs.push(output);
        }
        self.case
    }

    fn input(&mut self) -> Id {
        let first = self.rng.random_range(0..self.case.program.inputs);
        let width = self.rng.random_range(1..=self.case.program.inputs - first);
        self.push(Op::Input { first }, &[], Rows, width)
    }

    fn constant(&mut self) -> Id {
        let (width, bits) = (self.side(), self.rng.random_range(1..=40));
        let first = self.constants(width, bits);
        self.push(Op::Constant { first }, &[], Fixed, width)
    }

    fn embed(&mut self) -> Id {
        let width = self.side();
        let matrix = self.matrix(self.ids, width);
        self.push(Op::Embed { matrix, column: 0 }, &[], Rows, width)
    }

    fn linear(&mut self) -> Id {
        let like = self.any();
        let operands = (0..self.rng.random_range(0..4)).map(|_| {
            let x = self.shaped(self.domain(like), self.width(like));
            self.narrow(x, 48)
        });
        let operands = operands.collect_vec();
        let factors = operands.iter().map(|_| if self.rng.random() { 1 } else { self.signed(10) });
        let op = Op::Linear { factors: factors.collect(), offset: self.signed(20) };
        self.push(op, &operands, self.domain(like), self.width(like))
    }

    fn multiply(&mut self) -> Id {
        let x = self.any();
        let (x, width) = (self.narrow(x, 30), self.divisor(self.width(x)));
        let y = self.shaped(self.domain(x), width);
        let y = self.narrow(y, 30);
        self.beside(Op::Mul, &[x, y])
    }

    fn view(&mut self) -> Id {
        let x = self.any();
        let (mut shape, mut steps, mut room) = (Vec::new(), Vec::new(), self.width(x) - 1);
        for _ in 0..self.rng.random_range(1..=3) {
            let longest = (2 * self.size.width / shape.iter().product::<usize>()).max(1);
            let length = self.rng.random_range(1..=longest.min(room + 2));
            let step = self.rng.random_range(0..=room / (length - 1).max(1));
            room -= step * (length - 1);
            shape.push(length);
            steps.push(step);
        }
        let strides = Strides { offset: self.rng.random_range(0..=room), steps };
        let width = shape.iter().product();
        self.push(Op::View { shape, strides }, &[x], self.domain(x), width)
    }

    fn concat(&mut self) -> Id {
        let mut parts = vec![self.any()];
        for _ in 0..self.rng.random_range(0..3) {
            let width = self.side();
            parts.push(self.shaped(self.domain(parts[0]), width));
        }
        let width = parts.iter().map(|&part| self.width(part)).sum();
        self.push(Op::Concat, &parts, self.domain(parts[0]), width)
    }

    fn over_runs(&mut self, op: fn(usize) -> Op<i64, Integer>) -> Id {
        let x = self.any();
        let (x, run) = (self.tied(x), self.divisor(self.width(x)));
        match op(run) {
            op @ Op::Shortfall(_) => self.shortfall(op, x),
            op => self.push(op, &[x], self.domain(x), self.width(x) / run),
        }
    }

    fn over_keys(&mut self, op: Op<i64, Integer>) -> Id {
        let x = if self.rng.random() { self.scores() } else { self.any_in(Pairs) };
        let x = self.tied(x);
        match op {
            Op::Shortfall(_) => self.shortfall(op, x),
            op => self.push(op, &[x], Rows, self.width(x)),
        }
    }

    /// Often read from zero, as a softmax does.
    fn shortfall(&mut self, op: Op<i64, Integer>, x: Id) -> Id {
        let shortfall = self.beside(op, &[x]);
        let index = Quantiser { low: 0, ..self.quantiser(shortfall, 6..=8) };
        match self.rng.random_range(0..3) {
            0 => shortfall,
            1 => self.primitive(Integer::Rescale(index), shortfall),
            _ => self.read_table(index, shortfall),
        }
    }

    fn matmul(&mut self) -> Id {
        let x = self.any();
        let (x, width) = (self.narrow(x, 30), self.width(x));
        let columns = if self.rng.random() { width } else { self.divisor(width) };
        let rows = self.side().div_ceil((width / columns).div_ceil(3));
        let matrix = self.matrix(rows, columns);
        self.push(Op::MatMul { matrix }, &[x], self.domain(x), width / columns * rows)
    }

    fn scores(&mut self) -> Id {
        let queries = self.any_in(Rows);
        let keys = self.shaped(Rows, self.width(queries));
        let operands = [self.narrow(queries, 22), self.narrow(keys, 27)];
        let heads = self.divisor(self.width(keys));
        self.push(Op::Scores, &operands, Pairs, heads)
    }

    fn attend(&mut self) -> Id {
        let weights = self.scores();
        let heads = self.width(weights);
        let width = heads * self.side().div_ceil(heads);
        let values = self.shaped(Rows, width);
        let operands = [self.narrow(weights, 22), self.narrow(values, 27)];
        self.push(Op::Mix, &operands, Rows, width)
    }

    fn rescale(&mut self) -> Id {
        let x = self.any();
        let quantiser = self.quantiser(x, 1..=40);
        self.primitive(Integer::Rescale(quantiser), x)
    }

    fn lookup(&mut self) -> Id {
        let x = self.any();
        let index = self.quantiser(x, 6..=9);
        self.read_table(index, x)
    }

    fn divide(&mut self) -> Id {
        let x = self.any();
        let y = self.shaped(self.domain(x), self.width(x));
        let y = self.at_least(y, 1);
        self.beside(Op::Primitive(Integer::Divide), &[x, y])
    }

    fn root(&mut self) -> Id {
        let x = self.any();
        let x = self.at_least(x, 0);
        self.primitive(Integer::Sqrt, x)
    }
}
