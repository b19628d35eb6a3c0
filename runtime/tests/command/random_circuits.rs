//! Seeded random circuits: whatever is proved and decrypted is within its bound of `vhec run`.
//!
//! `VHE_TEST_SEEDS=100..500` tries other seeds.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::harness::*;

const MAX_DEPTH: usize = 4;
const MAX_ELEMENTS: usize = 12;

#[derive(Clone)]
struct Value {
    name: String,
    shape: Vec<usize>,
    /// At least its greatest magnitude.
    bound: f64,
    /// The products of secrets on its longest path.
    depth: usize,
}

impl Value {
    fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

struct Generator {
    rng: StdRng,
    values: Vec<Value>,
    body: String,
}

impl Generator {
    /// Mostly the latest value, so that circuits grow deep.
    fn pick(&mut self) -> Value {
        let latest = self.values.last().filter(|_| self.rng.random_bool(0.6));
        latest.or(self.values.choose(&mut self.rng)).unwrap().clone()
    }

    /// A value that broadcasts to `other`'s shape.
    fn partner(&mut self, other: &Value) -> Value {
        let fitting: Vec<_> =
            self.values.iter().filter(|v| other.shape.ends_with(&v.shape)).collect();
        (*fitting.choose(&mut self.rng).unwrap()).clone()
    }

    /// A literal tensor, and the sum of its magnitudes.
    fn constant(&mut self, shape: &[usize]) -> (String, f64) {
        let Some((&length, inner)) = shape.split_first() else {
            let scale =
                *[0.0, 1e-6, 1e-3, 0.1, 1.0, 1.0, 1.0, 30.0, 1e3].choose(&mut self.rng).unwrap();
            let value: f64 = scale * self.rng.random_range(-1.0..1.0);
            let value = if self.rng.random_bool(0.2) { value.round() } else { value };
            return (format!("({value:?})"), value.abs());
        };
        let (items, sizes): (Vec<_>, Vec<_>) = (0..length).map(|_| self.constant(inner)).unzip();
        (format!("[{}]", items.join(", ")), sizes.iter().sum())
    }

    /// One more operation, unless the one drawn does not suit the value drawn.
    fn operation(&mut self) -> Option<Value> {
        let left = self.pick();
        let right = self.partner(&left);
        let (a, b, rank) = (&left.name, &right.name, left.shape.len());
        let mut result = left.clone();
        let both = left.depth.max(right.depth);
        result.name = match self.rng.random_range(0..14) {
            0 | 1 => {
                (result.bound, result.depth) = (left.bound + right.bound, both);
                format!("{a} {} {b}", ["+", "-"].choose(&mut self.rng)?)
            }
            2..=4 => {
                (result.bound, result.depth) = (left.bound * right.bound, both + 1);
                format!("{a} * {b}")
            }
            5 => {
                let power = self.rng.random_range(2..=3);
                (result.bound, result.depth) =
                    (left.bound.powi(power), left.depth + power as usize - 1);
                format!("{a} ** {power}")
            }
            6 | 7 => {
                let (factor, size) = self.constant(&left.shape[rank.saturating_sub(1)..]);
                let (offset, shift) = self.constant(&[]);
                result.bound = left.bound * size + shift;
                format!("{offset} - {a} * {factor}")
            }
            8 if rank > 0 => {
                result.shape[0] = self.rng.random_range(1..=4);
                let (matrix, size) = self.constant(&[result.shape[0], left.shape[0]]);
                result.bound *= size;
                format!("{matrix} @ {a}")
            }
            9 if rank > 0 => {
                let axis = self.rng.random_range(0..rank);
                result.bound *= result.shape.remove(axis) as f64;
                format!("{}({a}, axis = {axis})", ["sum", "mean"].choose(&mut self.rng)?)
            }
            10 if rank > 0 => {
                result.shape = vec![left.shape[0]; 2 * (rank - 1)];
                result.bound *= left.bound * left.size() as f64;
                result.depth += 1;
                if rank == 1 { format!("dot({a}, {a})") } else { format!("{a} @ transpose({a})") }
            }
            11 if rank > 0 => {
                let start = self.rng.random_range(0..left.shape[0]);
                result.shape[0] += left.shape[0] - start;
                format!("concat([{a}[{start}..{}], -{a}])", left.shape[0])
            }
            12 if rank == 1 => format!("roll({a}, {})", self.rng.random_range(-3..=3)),
            12 if rank == 2 => {
                result.shape = vec![left.size()];
                format!("reshape(transpose({a}), [{}])", left.size())
            }
            13 if rank > 0 => {
                result.shape.remove(0);
                format!("{a}[-1]")
            }
            _ => return None,
        };
        (result.depth <= MAX_DEPTH && result.size() <= MAX_ELEMENTS).then_some(result)
    }

    fn statement(&mut self) {
        let Some(mut value) = self.operation() else { return };
        // Sixteenth powers of thousands would need more bits than any secure ring has.
        if value.bound > 1e3 {
            value.name = format!("({}) / {:?}", value.name, value.bound / 3.0);
            value.bound = 3.0;
        }
        let name = format!("v{}", self.values.len());
        self.body +=
            &format!("    let {name} = {};\n", std::mem::replace(&mut value.name, name.clone()));
        self.values.push(value);
    }
}

fn type_of(shape: &[usize]) -> String {
    if shape.is_empty() { "real".to_owned() } else { format!("{shape:?}") }
}

/// The source, its rows, its `within` and its depth.
fn generate(seed: u64) -> (String, Vec<Vec<f64>>, f64, usize) {
    let mut rng = StdRng::seed_from_u64(seed);
    let (mut values, mut inputs, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..rng.random_range(1..=3) {
        let shape =
            [&[][..], &[1], &[3], &[5], &[2, 3], &[3, 1]].choose(&mut rng).unwrap().to_vec();
        let choices = [(-1.0, 1.0), (0.0, 10.0), (-0.01, 0.02), (2.0, 3.0), (-200.0, 50.0_f64)];
        let &(low, high) = choices.choose(&mut rng).unwrap();
        inputs.push(format!("secret x{index}: {} in {low:?}..{high:?}", type_of(&shape)));
        let value = Value { name: format!("x{index}"), shape, bound: high.max(-low), depth: 0 };
        ranges.extend(vec![(low, high); value.size()]);
        values.push(value);
    }
    let mut generator = Generator { rng, values, body: String::new() };
    for _ in 0..generator.rng.random_range(4..=16) {
        generator.statement();
    }
    let Generator { mut rng, values, body } = generator;
    let (last, other) = (values.last().unwrap(), values.choose(&mut rng).unwrap());
    let within = *[0.05, 1e-3, 1e-3, 1e-5].choose(&mut rng).unwrap();
    let source = format!(
        "circuit c({}) -> (a: {}, b: {}) within {within:?} {{\n{body}    ({}, {})\n}}\n",
        inputs.join(", "),
        type_of(&last.shape),
        type_of(&other.shape),
        last.name,
        other.name
    );
    // All low, all high, then mixed corners, then the inside.
    let mut element = |row, (low, high): (f64, f64)| match row {
        0 => low,
        1 => high,
        2..20 => *[low, high].choose(&mut rng).unwrap(),
        _ => rng.random_range(low..=high),
    };
    let rows = (0..32).map(|row| ranges.iter().map(|&range| element(row, range)).collect());
    (source, rows.collect(), within, last.depth.max(other.depth))
}

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("VHE_TEST_SEEDS").unwrap_or_else(|_| "0..48".to_owned());
    let (start, end) = seeds.split_once("..").expect("a range such as 100..500");
    start.parse().unwrap()..end.parse().unwrap()
}

fn agree_with_run(schedule: &str) {
    for seed in seeds() {
        let (source, rows, within, _) = generate(seed);
        let folder = Folder::with(&format!("// seed {seed}\n{source}"), &to_csv(&rows));
        let exact = outputs(&folder.json("run c.vhe --input rows.csv"));
        let proved = outputs(&folder.json(&format!("{PROVE} --schedule {schedule}")));
        assert_close(&proved, &exact, within, &folder.text("c.vhe"));
    }
}

#[test]
fn the_default_schedule_agrees_with_run() {
    agree_with_run("default");
}

#[test]
fn the_eager_schedule_agrees_with_run() {
    agree_with_run("eager");
}

#[test]
fn the_seeds_reach_every_depth() {
    for depth in 0..=MAX_DEPTH {
        assert!(seeds().any(|seed| generate(seed).3 == depth), "no circuit of depth {depth}");
    }
}
