//! Builds real row programs, and runs them beside their integer forms.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use vhec_compiler::ir::{Bounds, Input, Output, Signature};
use vhec_compiler::layered::Strides;
use vhec_compiler::quantise::{Archive, Calibration, InMemory, Quantised, quantise};
use vhec_compiler::rowwise::{
    Along, Domain, Function, Id, Layout, Op, Parameters, Real, RealMatrix, RealProgram, Table,
    execute,
};
use vhec_compiler::{Diagnostic, Source};

pub type Random = Xoshiro256PlusPlus;

pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn uniform(random: &mut Random, count: usize, magnitude: f64) -> Vec<f64> {
    (0..count).map(|_| random.random_range(-magnitude..magnitude)).collect()
}

#[derive(Clone)]
pub struct Circuit {
    pub program: RealProgram,
    pub parameters: Parameters<f64>,
    pub signature: Signature,
}

impl Circuit {
    pub fn empty(columns: usize) -> Self {
        let signature = Signature {
            name: "test".into(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            within: None,
            tokens: None,
            calibrated: false,
        };
        let parameters = Parameters { constants: Vec::new(), matrices: Vec::new() };
        Self { program: RealProgram::new(columns), parameters, signature }
    }

    /// A real-valued circuit with one input, whose columns have these ranges.
    pub fn over(ranges: &[(f64, f64)]) -> (Self, Id) {
        let (mut circuit, width) = (Self::empty(ranges.len()), ranges.len());
        let (low, high) = ranges.iter().copied().unzip();
        let bounds = Bounds { low, high };
        circuit.signature.inputs =
            vec![Input { name: "x".into(), shape: vec![width], secret: false, bounds }];
        let rows = circuit.program.push(Op::Input { first: 0 }, &[], Domain::Rows, width);
        let x = circuit.program.push(Op::Spread, &[rows], Domain::Answers, width);
        (circuit, x)
    }

    pub fn output(&mut self, id: Id) {
        self.program.outputs.push(id);
        self.signature.outputs.push(Output { name: "y".into(), shape: vec![self.width(id)] });
    }

    pub fn width(&self, id: Id) -> usize {
        self.program.nodes[id].width
    }

    /// A node in its first operand's domain.
    pub fn shaped(&mut self, op: Op<f64, Real>, operands: &[Id], width: usize) -> Id {
        self.program.push(op, operands, self.program.nodes[operands[0]].domain, width)
    }

    pub fn beside(&mut self, op: Op<f64, Real>, operands: &[Id]) -> Id {
        self.shaped(op, operands, self.width(operands[0]))
    }

    pub fn primitive(&mut self, primitive: Real, operands: &[Id]) -> Id {
        self.beside(Op::Primitive(primitive), operands)
    }

    pub fn apply(&mut self, function: Function, x: Id) -> Id {
        self.primitive(Real::Function(function), &[x])
    }

    pub fn linear(&mut self, terms: &[(f64, Id)], offset: f64) -> Id {
        let (factors, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        self.beside(Op::Linear { factors, offset }, &operands)
    }

    pub fn mul(&mut self, x: Id, y: Id) -> Id {
        self.beside(Op::Mul, &[x, y])
    }

    /// In the domain of `like`.
    pub fn constant(&mut self, values: &[f64], like: Id) -> Id {
        let (first, domain) = (self.program.constants, self.program.nodes[like].domain);
        self.parameters.constants.extend(values);
        self.program.constants += values.len();
        let fixed = self.program.push(Op::Constant { first }, &[], Domain::Fixed, values.len());
        self.program.push(Op::Spread, &[fixed], domain, values.len())
    }

    pub fn add_constant(&mut self, x: Id, values: &[f64]) -> Id {
        let constant = self.constant(values, x);
        self.linear(&[(1.0, x), (1.0, constant)], 0.0)
    }

    pub fn matrix(&mut self, entries: Vec<f32>, columns: usize) -> usize {
        self.program.matrices.push([entries.len() / columns, columns]);
        self.parameters.matrices.push(Arc::new(RealMatrix::Single(Arc::new(entries))));
        self.program.matrices.len() - 1
    }

    pub fn product(&mut self, x: Id, matrix: usize) -> Id {
        let [rows, columns] = self.program.matrices[matrix];
        self.shaped(Op::MatMul { matrix }, &[x], self.width(x) / columns * rows)
    }

    pub fn view(&mut self, x: Id, shape: &[usize], steps: &[usize], offset: usize) -> Id {
        let strides = Strides { offset, steps: steps.into() };
        self.shaped(Op::View { shape: shape.into(), strides }, &[x], shape.iter().product())
    }

    pub fn slice(&mut self, x: Id, first: usize, width: usize) -> Id {
        self.view(x, &[width], &[1], first)
    }

    pub fn total(&mut self, x: Id) -> Id {
        self.shaped(Op::Sum(Along::Run(self.width(x))), &[x], 1)
    }

    /// `x` over a divisor that has an entry for each of its runs.
    pub fn over_runs(&mut self, x: Id, divisor: Id) -> Id {
        let (op, domain) =
            (Op::Linear { factors: Vec::new(), offset: 1.0 }, self.program.nodes[x].domain);
        let one = self.program.push(op, &[], domain, self.width(divisor));
        let reciprocal = self.primitive(Real::Divide, &[one, divisor]);
        self.mul(x, reciprocal)
    }

    pub fn exp_of_shortfall(&mut self, x: Id, along: Along) -> Id {
        let shortfall = self.beside(Op::Shortfall(along), &[x]);
        let exponent = self.linear(&[(-1.0, shortfall)], 0.0);
        self.apply(Function::Exp, exponent)
    }

    pub fn softmax(&mut self, x: Id) -> Id {
        let weights = self.exp_of_shortfall(x, Along::Run(self.width(x)));
        let total = self.total(weights);
        self.over_runs(weights, total)
    }

    pub fn centred(&mut self, x: Id) -> Id {
        let (total, width) = (self.total(x), self.width(x));
        let mean = self.linear(&[(1.0 / width as f64, total)], 0.0);
        let mean = self.view(mean, &[width], &[0], 0);
        self.linear(&[(1.0, x), (-1.0, mean)], 0.0)
    }

    pub fn normalised(&mut self, x: Id, epsilon: f64) -> Id {
        let squares = self.mul(x, x);
        let total = self.total(squares);
        let variance = self.linear(&[(1.0 / self.width(x) as f64, total)], epsilon);
        let deviation = self.apply(Function::Sqrt, variance);
        self.over_runs(x, deviation)
    }

    /// Node `i` is line `i + 1` of the source that errors point at.
    pub fn quantise(&self, calibration: Option<&Calibration>) -> Result<Quantised, Diagnostic> {
        self.quantise_into(&InMemory, calibration)
    }

    pub fn quantise_into(
        &self,
        archive: &dyn Archive,
        calibration: Option<&Calibration>,
    ) -> Result<Quantised, Diagnostic> {
        self.program.validate().expect("the test's program is valid");
        let count = self.program.nodes.len();
        let source = Source::new("test.vhe", &"x\n".repeat(count));
        let spans: Vec<_> = (0..count).map(|id| source.span(2 * id..2 * id + 1)).collect();
        quantise(
            &self.program,
            &self.parameters,
            &spans,
            &self.signature,
            calibration,
            archive,
            &|_, _| {},
        )
    }

    /// Requests in range: half of them corners, and half inside.
    pub fn requests(&self, random: &mut Random, count: usize) -> Table<f64> {
        let (bounds, width) = (&self.signature.inputs[0].bounds, self.program.inputs);
        let entry = |index: usize| {
            let range = bounds.at(index % width);
            match index / width % 2 {
                0 => [range.low, range.high][random.random_range(0..2)],
                _ => random.random_range(range.low..=range.high),
            }
        };
        Table { width, values: (0..count * width).map(entry).collect() }
    }

    pub fn exact(&self, rows: &Table<f64>) -> Table<f64> {
        let layout = Layout::independent(rows.height());
        execute(&self.program, &self.parameters, &layout, rows, &mut |_, _| {})
    }
}

pub fn as_proved(quantised: &Quantised, rows: &Table<f64>) -> Table<f64> {
    let Quantised { program, parameters, codec, .. } = quantised;
    let layout = Layout::independent(rows.height());
    codec.decode(&execute(program, parameters, &layout, &codec.encode(rows), &mut |_, _| {}))
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
