//! Whole runs and decoders against the naive interpreter, and against each other bit for bit.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::Arc;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use vhec_compiler::rowwise::testing::{Case, Size, evaluate};
use vhec_compiler::rowwise::*;
use vhec_compiler::simd::InstructionSet;

const LONG: Size = Size { sequences: 2, rows: 45, width: 20, steps: Size::ROUND };
const WIDE: Size = Size { sequences: 3, rows: 9, width: 300, steps: Size::ROUND };

fn cases(small: u64, large: u64) -> impl Iterator<Item = Case> {
    let large = (0..large).flat_map(|seed| [LONG, WIDE].map(|size| Case::sized(seed, size)));
    (0..small).map(Case::random).chain(large)
}

struct Job<N: Number, P> {
    program: Program<N, P>,
    parameters: Parameters<N>,
    layout: Layout,
    inputs: Table<N>,
}

impl<N: Number, P: Primitive<N>> Job<N, P> {
    /// The outputs, and every node's value.
    fn run(&self) -> (Table<N>, Vec<Table<N>>) {
        let mut values = Vec::new();
        let visit: &mut Visit<N> = &mut |_, value| values.push(Table::clone(value));
        (execute(&self.program, &self.parameters, &self.layout, &self.inputs, visit), values)
    }

    /// Feeds the sequences to a decoder in random pieces, after rows that it must forget.
    fn decode(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<N> {
        let (sequences, width) = (&self.layout.sequences, self.inputs.width);
        let mut decoder = Decoder::new(&self.program, &self.parameters, sequences.len());
        let stale = Table { width, values: self.inputs.row(0).to_vec() };
        decoder.step(&[Append { sequence: 0, rows: 1, answers: 1 }], &stale);
        decoder.clear(0);

        let mut outputs = vec![Vec::new(); sequences.len()];
        while sequences.iter().enumerate().any(|(index, it)| decoder.rows(index) < it.rows) {
            let (mut appends, mut values) = (Vec::new(), Vec::new());
            for (sequence, whole) in sequences.iter().enumerate().rev() {
                let done = decoder.rows(sequence);
                let most = if rng.random() { 1 } else { whole.rows };
                let rows = rng.random_range(0..=most.min(whole.rows - done));
                let answers = (done + rows + whole.answers).saturating_sub(whole.rows).min(rows);
                let first = done + sequences[..sequence].iter().map(|it| it.rows).sum::<usize>();
                values.extend_from_slice(&self.inputs.values[first * width..][..rows * width]);
                appends.push(Append { sequence, rows, answers });
            }
            let step = decoder.step(&appends, &Table { width, values });
            let mut rows = step.rows();
            for append in appends {
                outputs[append.sequence].extend(rows.by_ref().take(append.answers).flatten());
            }
        }
        outputs.concat()
    }
}

fn integers(case: &Case) -> Job<i64, Integer> {
    let Case { program, parameters, layout, inputs, .. } = case.clone();
    Job { program, parameters, layout, inputs }
}

/// The same graph on reals of about unit size.
fn reals(case: &Case) -> Job<f64, Real> {
    let real = |&x: &i64| libm::sin(x as f64);
    let mut program = RealProgram::new(case.program.inputs);
    (program.constants, program.outputs) = (case.program.constants, case.program.outputs.clone());
    program.matrices = case.program.matrices.clone();
    for (id, node) in case.program.nodes.iter().enumerate() {
        let op = match node.op.clone() {
            Op::Input { first } => Op::Input { first },
            Op::Constant { first } => Op::Constant { first },
            Op::Embed { matrix, column } => Op::Embed { matrix, column },
            Op::Linear { factors, offset } => {
                Op::Linear { factors: factors.iter().map(real).collect(), offset: real(&offset) }
            }
            Op::Mul => Op::Mul,
            Op::View { shape, strides } => Op::View { shape, strides },
            Op::Concat => Op::Concat,
            Op::Spread => Op::Spread,
            Op::Sum(along) => Op::Sum(along),
            Op::Max(along) => Op::Max(along),
            Op::Shortfall(along) => Op::Shortfall(along),
            Op::ArgMax { run } => Op::ArgMax { run },
            Op::MatMul { matrix } => Op::MatMul { matrix },
            Op::Scores => Op::Scores,
            Op::Mix => Op::Mix,
            Op::Primitive(Integer::Divide) => Op::Primitive(Real::Less),
            Op::Primitive(_) => {
                let functions = [Function::Sin, Function::Tanh, Function::Relu, Function::GeluTanh];
                Op::Primitive(Real::Function(functions[id % functions.len()]))
            }
        };
        program.push(op, &node.operands, node.domain, node.width);
    }
    let matrices = case.parameters.matrices.iter().enumerate().map(|(index, matrix)| {
        let mantissas = matrix.mantissas.rows(0..1, matrix.mantissas.size());
        let weights = (*mantissas).as_ref().iter().map(|&x| real(&x.into()));
        Arc::new(match index % 2 {
            0 => RealMatrix::Single(Arc::new(weights.map(|x| x as f32).collect_vec())),
            _ => RealMatrix::Double(Arc::new(weights.collect_vec())),
        }) as vhec_compiler::rowwise::Reals
    });
    let constants = case.parameters.constants.iter().map(real).collect();
    let rows = case.inputs.rows();
    let values = rows.flat_map(|row| [row[0] as f64].into_iter().chain(row[1..].iter().map(real)));
    Job {
        program,
        parameters: Parameters { constants, matrices: matrices.collect() },
        layout: case.layout.clone(),
        inputs: Table { width: case.inputs.width, values: values.collect() },
    }
}

#[test]
fn integers_equal_the_naive_interpreters() {
    for case in cases(200, 6) {
        let (outputs, values) = integers(&case).run();
        let wrong = values.iter().zip(&case.values).position(|(fast, naive)| fast != naive);
        assert_eq!(wrong, None, "{}", case.program);
        assert_eq!(outputs, case.outputs());
    }
}

#[test]
fn reals_are_close_to_the_naive_interpreters() {
    for Job { program, parameters, layout, inputs } in cases(60, 3).map(|case| reals(&case)) {
        let mut values = Vec::new();
        execute(&program, &parameters, &layout, &inputs, &mut |id, fast| {
            let naive = evaluate(&program, &parameters, &layout, &inputs, &values, id);
            let size = naive.values.iter().fold(1.0, |size, x| x.abs().max(size));
            for (fast, naive) in fast.values.iter().zip_eq(naive.values) {
                assert!((fast - naive).abs() < 1e-11 * size, "node {id} of\n{program}");
            }
            values.push(Table::clone(fast));
        });
    }
}

#[test]
fn decoders_equal_whole_runs() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for case in cases(100, 4) {
        assert_eq!(integers(&case).decode(&mut rng), case.outputs().values);
        let (job, bits) = (reals(&case), |x: Vec<f64>| x.iter().map(|x| x.to_bits()).collect_vec());
        assert_eq!(bits(job.decode(&mut rng)), bits(job.run().0.values));
    }
}

/// Entries of any size, in shapes that cross every tile's and task's edge.
#[test]
fn products_are_exact_modulo_2_64() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let shapes = [[1, 700, 1100], [2, 33, 31], [3, 5, 9000], [7, 130, 64], [210, 70, 515]];
    for ([height, rows, columns], bits) in shapes.into_iter().cartesian_product([1, 15, 16, 31, 63])
    {
        // Equal extremes make the largest sums.
        let extreme = rng.random_ratio(1, 3);
        let mut draw = |bits: u32| (if extreme { i64::MIN } else { rng.random() }) >> (63 - bits);
        let mantissas = (0..rows * columns).map(|_| draw(15) as i16).collect_vec();
        let values = (0..height * columns).map(|_| draw(bits)).collect_vec();
        let multipliers = (1..=rows as i64).collect_vec();
        let pairs = values.chunks(columns).cartesian_product(mantissas.chunks(columns).zip(1..));
        let expected = pairs.map(|(run, (row, multiplier))| {
            let terms = run.iter().zip(row).map(|(x, &weight)| x.wrapping_mul(weight.into()));
            terms.fold(0, i64::wrapping_add).wrapping_mul(multiplier)
        });
        let expected = expected.collect_vec();

        let mut program = IntegerProgram::new(columns);
        program.matrices.push([rows, columns]);
        let x = program.push(Op::Input { first: 0 }, &[], Domain::Rows, columns);
        let x = program.push(Op::MatMul { matrix: 0 }, &[x], Domain::Rows, rows);
        program.outputs = vec![program.push(Op::Spread, &[x], Domain::Answers, rows)];
        let matrices = vec![IntegerMatrix { mantissas: Arc::new(mantissas), multipliers }];
        let parameters = Parameters { constants: Vec::new(), matrices };
        let (layout, inputs) = (Layout::independent(height), Table { width: columns, values });
        let outputs = Job { program, parameters, layout, inputs }.run().0;
        assert!(outputs.values == expected, "{height} by {rows} by {columns}, {bits} bits");
    }
}

fn fingerprint() -> String {
    let mut hasher = DefaultHasher::new();
    for case in cases(10, 2) {
        integers(&case).run().1.iter().for_each(|table| table.values.hash(&mut hasher));
        let tables = reals(&case).run().1;
        tables.iter().flat_map(|it| &it.values).for_each(|x| x.to_bits().hash(&mut hasher));
    }
    hasher.finish().to_string()
}

/// A process chooses its instruction set once, so this runs the tests above in others.
#[test]
fn every_instruction_set_and_thread_count_gives_the_same_bits() {
    const EXPECTED: &str = "VHE_TEST_FINGERPRINT";
    if let Ok(expected) = std::env::var(EXPECTED) {
        return assert_eq!(fingerprint(), expected);
    }
    let expected = fingerprint();
    for (set, threads) in InstructionSet::available().into_iter().zip(["1", "3", "5"]) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["same_bits", "products_are_exact"]).env(EXPECTED, &expected);
        let run = command.env("VHE_SIMD", set.name()).env("RAYON_NUM_THREADS", threads).output();
        let report = String::from_utf8(run.unwrap().stdout).unwrap();
        assert!(report.contains("ok. 2 passed"), "{}: {report}", set.name());
    }
}
