//! Transformers in the form that lowering gives them.

use vhec_compiler::ir::Tokens;
use vhec_compiler::quantise::{Codec, Quantised};
use vhec_compiler::rowwise::{
    Along, Domain, Function, Id, Integer, Layout, Op, Sequence, Table, execute,
};

use crate::support::Circuit;

#[derive(Clone, Copy)]
pub struct Shape {
    /// With RMS norms, rotary positions, shared keys and a gated feed-forward layer.
    pub is_llama: bool,
    pub layers: usize,
    pub width: usize,
    pub hidden: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub vocabulary: usize,
    pub capacity: usize,
}

/// What a list of weights is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Embedding,
    Gain,
    Bias,
    Matrix { columns: usize },
}

/// Gives the next so many weights.
pub type Weights<'a> = &'a mut dyn FnMut(Role, usize) -> Vec<f32>;

struct Model<'a> {
    circuit: Circuit,
    shape: Shape,
    weights: Weights<'a>,
}

pub fn transformer(shape: Shape, weights: Weights<'_>) -> Circuit {
    let Shape { width, vocabulary, capacity, .. } = shape;
    let mut model = Model { circuit: Circuit::empty(2), shape, weights };
    let entries = (model.weights)(Role::Embedding, vocabulary * width);
    let (table, mut h) = model.embed(entries, 0, width);
    if !shape.is_llama {
        let entries = (model.weights)(Role::Embedding, capacity * width);
        let (_, positions) = model.embed(entries, 1, width);
        h = model.circuit.linear(&[(1.0, h), (1.0, positions)], 0.0);
    }
    for _ in 0..shape.layers {
        for block in [Model::attention, Model::feed_forward] {
            model.circuit.program.cuts.push(model.circuit.program.nodes.len());
            let x = model.norm(h);
            let x = block(&mut model, x);
            let x = model.dense(x, width);
            h = model.circuit.linear(&[(1.0, h), (1.0, x)], 0.0);
        }
    }
    let h = model.circuit.program.push(Op::Spread, &[h], Domain::Answers, width);
    let h = model.norm(h);
    let mut circuit = model.circuit;
    let logits = circuit.product(h, table);
    let next = circuit.shaped(Op::ArgMax { run: vocabulary }, &[logits], 1);
    circuit.output(next);
    circuit.signature.tokens = Some(Tokens { capacity, vocabulary });
    circuit.signature.calibrated = true;
    circuit
}

impl Model<'_> {
    fn embed(&mut self, entries: Vec<f32>, column: usize, width: usize) -> (usize, Id) {
        let matrix = self.circuit.matrix(entries, width);
        (matrix, self.circuit.program.push(Op::Embed { matrix, column }, &[], Domain::Rows, width))
    }

    fn vector(&mut self, role: Role, like: Id) -> Id {
        let values = (self.weights)(role, self.circuit.width(like));
        self.circuit.constant(&values.into_iter().map(f64::from).collect::<Vec<_>>(), like)
    }

    fn biased(&mut self, x: Id) -> Id {
        if self.shape.is_llama {
            return x;
        }
        let bias = self.vector(Role::Bias, x);
        self.circuit.linear(&[(1.0, x), (1.0, bias)], 0.0)
    }

    fn dense(&mut self, x: Id, rows: usize) -> Id {
        let columns = self.circuit.width(x);
        let entries = (self.weights)(Role::Matrix { columns }, rows * columns);
        let matrix = self.circuit.matrix(entries, columns);
        let product = self.circuit.product(x, matrix);
        self.biased(product)
    }

    fn norm(&mut self, x: Id) -> Id {
        let x = if self.shape.is_llama { x } else { self.circuit.centred(x) };
        let x = self.circuit.normalised(x, 1e-5);
        let gain = self.vector(Role::Gain, x);
        let x = self.circuit.mul(x, gain);
        self.biased(x)
    }

    fn rotate(&mut self, x: Id) -> Id {
        let (width, size) = (self.circuit.width(x), self.shape.width / self.shape.heads);
        let angle = |at: usize| {
            let frequency = libm::pow(1e5, -2.0 * (at % (size / 2)) as f64 / size as f64);
            (at / size) as f64 * frequency
        };
        let sign = |at: usize| if at % size < size / 2 { -1.0 } else { 1.0 };
        let entries = 0..self.shape.capacity * size;
        let cosines = entries.clone().map(|at| libm::cos(angle(at)) as f32).collect();
        let sines = entries.map(|at| (sign(at) * libm::sin(angle(at))) as f32).collect();
        let halves = [size / 2, 0]
            .map(|first| self.circuit.view(x, &[width / size, size / 2], &[size, 1], first));
        let halves = self.circuit.shaped(Op::Concat, &halves, width);
        let swapped =
            self.circuit.view(halves, &[width / size, 2, size / 2], &[size / 2, width / 2, 1], 0);
        let terms = [(x, cosines), (swapped, sines)].map(|(x, entries)| {
            let (_, row) = self.embed(entries, 1, size);
            let row = self.circuit.view(row, &[width / size, size], &[0, 1], 0);
            (1.0, self.circuit.mul(x, row))
        });
        self.circuit.linear(&terms, 0.0)
    }

    fn attention(&mut self, x: Id) -> Id {
        let Shape { width, heads, key_heads, .. } = self.shape;
        let size = width / heads;
        let [queries, keys, values] = if self.shape.is_llama {
            let [queries, keys, values] =
                [heads, key_heads, key_heads].map(|it| self.dense(x, it * size));
            let [queries, keys] = [queries, keys].map(|x| self.rotate(x));
            let shape = [key_heads, heads / key_heads, size];
            let [keys, values] =
                [keys, values].map(|x| self.circuit.view(x, &shape, &[size, 0, 1], 0));
            [queries, keys, values]
        } else {
            let all = self.dense(x, 3 * width);
            [0, 1, 2].map(|part| self.circuit.slice(all, part * width, width))
        };
        let circuit = &mut self.circuit;
        let scores = circuit.program.push(Op::Scores, &[queries, keys], Domain::Pairs, heads);
        let scores = circuit.linear(&[(1.0 / (size as f64).sqrt(), scores)], 0.0);
        let weights = circuit.exp_of_shortfall(scores, Along::Keys);
        let totals = circuit.program.push(Op::Sum(Along::Keys), &[weights], Domain::Rows, heads);
        let mixed = circuit.program.push(Op::Mix, &[weights, values], Domain::Rows, width);
        circuit.over_runs(mixed, totals)
    }

    fn feed_forward(&mut self, x: Id) -> Id {
        let inner = self.dense(x, self.shape.hidden);
        if !self.shape.is_llama {
            return self.circuit.apply(Function::GeluTanh, inner);
        }
        let gate = self.circuit.apply(Function::Silu, inner);
        let linear = self.dense(x, self.shape.hidden);
        self.circuit.mul(gate, linear)
    }
}

/// One sequence, with every row answered.
pub fn job(ids: &[u32]) -> (Layout, Table<f64>) {
    let rows = ids.iter().enumerate().flat_map(|(position, &id)| [id.into(), position as f64]);
    let layout = Layout { sequences: vec![Sequence { rows: ids.len(), answers: ids.len() }] };
    (layout, Table { width: 2, values: rows.collect() })
}

pub fn exact_logits(circuit: &Circuit, ids: &[u32]) -> Table<f64> {
    let ((layout, inputs), program, mut logits) = (job(ids), &circuit.program, None);
    let wanted = program.nodes[program.outputs[0]].operands[0];
    execute(program, &circuit.parameters, &layout, &inputs, &mut |id, table| {
        if id == wanted {
            logits = Some((**table).clone());
        }
    });
    logits.unwrap()
}

/// Shows each node to `visit`, and gives the logits.
pub fn proved_logits(
    quantised: &Quantised,
    ids: &[u32],
    mut visit: impl FnMut(Id, &Table<i64>),
) -> Table<f64> {
    let Quantised { program, parameters, codec, .. } = quantised;
    let Codec::Tokens { logits: wanted, .. } = codec else { panic!("there are no logits") };
    let ((layout, inputs), mut logits) = (job(ids), None);
    execute(program, parameters, &layout, &codec.encode(&inputs), &mut |id, table| {
        visit(id, table);
        if id == wanted.node {
            let values = table.values.iter().map(|&logit| wanted.scale.decode(logit)).collect();
            logits = Some(Table { width: table.width, values });
        }
    });
    logits.unwrap()
}

/// The 16-bit limbs that a row's rescalings and lookups commit, if nothing saturates.
pub fn limbs_per_row(quantised: &Quantised) -> usize {
    let rows = quantised.program.nodes.iter().filter(|node| node.domain == Domain::Rows);
    let limbs = rows.map(|node| {
        node.width as u32
            * match node.op {
                Op::Primitive(Integer::Rescale(it)) => it.bits.div_ceil(16) + it.shift.div_ceil(16),
                Op::Primitive(Integer::Lookup { index, .. }) => 2 + index.shift.div_ceil(16),
                _ => 0,
            }
    });
    limbs.sum::<u32>() as usize
}
