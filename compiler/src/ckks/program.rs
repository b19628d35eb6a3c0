//! The CKKS target IR: operations on whole tensors of ciphertexts.

use std::sync::Arc;

use super::map::Map;
use crate::Span;

/// An index into [`Program::values`].
pub type ValueId = usize;

/// Fusion gives a program of inputs, sums and products, with every scale 1 and no ring. Scheduling
/// gives it a ring, scales, and the other operations.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(super) log_degree: u32,
    /// Rescaling divides by the last ones first.
    pub(super) moduli: Vec<u64>,
    /// Operands come before their users, and an output depends on each.
    pub(super) values: Vec<Value>,
    pub(super) outputs: Vec<ValueId>,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub op: Op,
    /// The plaintext is `Σ c_k · s^k` over this many `c_k`. A constant has one.
    pub components: usize,
    /// It is computed modulo this many leading moduli.
    pub primes: usize,
    /// A slot holds its value times this.
    pub scale: f64,
    pub real: Arc<Real>,
}

/// The tensor of reals that a value encrypts.
#[derive(Clone, Debug)]
pub struct Real {
    /// Each element's greatest absolute value.
    pub magnitudes: Vec<f64>,
    /// The greatest of them.
    pub peak: f64,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Op {
    Input(usize),
    /// `Σ terms + bias`, with each constant rounded to an integer that gives the result its scale.
    Linear {
        terms: Vec<Term>,
        offset: Arc<Offset>,
    },
    Product(ValueId, ValueId),
    /// Multiplies by a power of two, so that the next step's noise counts for less.
    Raise(ValueId),
    /// Switches every component past the second to the secret key.
    Relinearise(ValueId),
    /// Divides by `moduli[modulus]`, and leaves the moduli before it.
    Rescale {
        of: ValueId,
        modulus: usize,
    },
}

/// `gain · map(source)`. The gain is kept apart so that it does not spoil a map's exact entries.
#[derive(Clone, Debug)]
pub struct Term {
    pub source: ValueId,
    pub map: Arc<Map>,
    pub gain: f64,
}

/// One entry an element.
#[derive(Clone, Debug)]
pub struct Offset {
    pub bias: Vec<f64>,
    /// A bound on the error from computing the operation's constants in f64.
    pub drift: Vec<f64>,
}

impl Real {
    pub fn new(magnitudes: Vec<f64>, span: Span) -> Self {
        Self { peak: greatest(&magnitudes), magnitudes, span }
    }
}

/// The greatest of some bounds. A NaN bounds nothing, so it counts as infinite.
pub fn greatest(bounds: &[f64]) -> f64 {
    bounds
        .iter()
        .map(|&bound| if bound.is_nan() { f64::INFINITY } else { bound })
        .fold(0.0, f64::max)
}

impl Value {
    pub fn width(&self) -> usize {
        self.real.magnitudes.len()
    }
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = ValueId> {
        let (terms, others): (&[Term], _) = match *self {
            Self::Input(_) => (&[], [None, None]),
            Self::Linear { ref terms, .. } => (terms, [None, None]),
            Self::Product(left, right) => (&[], [Some(left), Some(right)]),
            Self::Raise(of) | Self::Relinearise(of) | Self::Rescale { of, .. } => {
                (&[], [Some(of), None])
            }
        };
        terms.iter().map(|term| term.source).chain(others.into_iter().flatten())
    }

    /// The same operation on `renamed[operand]`.
    pub fn renamed(&self, renamed: &[ValueId]) -> Self {
        let mut op = self.clone();
        match &mut op {
            Self::Input(_) => {}
            Self::Linear { terms, .. } => {
                terms.iter_mut().for_each(|term| term.source = renamed[term.source]);
            }
            Self::Product(left, right) => (*left, *right) = (renamed[*left], renamed[*right]),
            Self::Raise(of) | Self::Relinearise(of) | Self::Rescale { of, .. } => {
                *of = renamed[*of]
            }
        }
        op
    }
}

impl Program {
    pub(super) fn push(&mut self, op: Op, scale: f64, real: Arc<Real>) -> ValueId {
        let operands = || op.operands().map(|operand| self.values[operand].components);
        let components = match op {
            Op::Input(_) | Op::Relinearise(_) => 2,
            Op::Product(..) => operands().fold(0, usize::saturating_add) - 1,
            _ => operands().max().unwrap_or(1),
        };
        self.values.push(Value { op, components, primes: 0, scale, real });
        self.values.len() - 1
    }

    /// What turns a term's map into its integers, before rounding, for a result of this scale.
    pub(super) fn multiplier(&self, term: &Term, scale: f64) -> f64 {
        term.gain * (scale / self.values[term.source].scale)
    }

    /// Removes the values that no output depends on.
    pub(super) fn without_dead_values(self) -> Self {
        let mut live = vec![false; self.values.len()];
        self.outputs.iter().for_each(|&id| live[id] = true);
        for (id, value) in self.values.iter().enumerate().rev() {
            if live[id] {
                value.op.operands().for_each(|operand| live[operand] = true);
            }
        }
        let (mut values, mut renamed) = (Vec::new(), Vec::new());
        for (value, live) in self.values.into_iter().zip(live) {
            renamed.push(values.len());
            if live {
                values.push(Value { op: value.op.renamed(&renamed), ..value });
            }
        }
        Self { values, outputs: self.outputs.iter().map(|&id| renamed[id]).collect(), ..self }
    }
}
