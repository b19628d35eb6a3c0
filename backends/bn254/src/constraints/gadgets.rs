//! The advice and equations of each operation that is no polynomial.

use vhec_compiler::layered::Strides;
use vhec_compiler::rowwise::{
    Along, Domain, Id, Integer, IntegerProgram, Node, Op, Program, Quantiser,
};

use super::{Constraints, Encoding, Equation, Hint, Lookup, Scope, Step};

/// Each product of two values can double the terms below it, so a longer chain is cut by advice.
const MAX_CHAIN: usize = 4;

pub fn lower(source: &IntegerProgram, scope: &Scope<'_>) -> Constraints {
    let mut program = Program::new(source.inputs);
    (program.constants, program.matrices) = (source.constants, source.matrices.clone());
    let ports = scope.ports.iter().map(|&id| (source.nodes[id].domain, source.nodes[id].width));
    let mut constraints = Constraints { program, equations: Vec::new(), ports: ports.collect() };
    let readers = readers_from_zero(source, scope);
    let mut lowered: Vec<Option<Id>> = vec![None; source.nodes.len()];
    let mut chains = vec![0; source.nodes.len()];
    for (id, node) in source.nodes.iter().enumerate() {
        if lowered[id].is_some() || !scope.included[id] {
            continue;
        }
        for &operand in &node.operands {
            if let (None, Ok(port)) = (lowered[operand], scope.ports.binary_search(&operand)) {
                lowered[operand] =
                    Some(constraints.given(Step::Sealed(port), &source.nodes[operand]));
            }
        }
        let mut operands: Vec<_> = node.operands.iter().filter_map(|&id| lowered[id]).collect();
        if source.logits().is_some() && source.outputs == [id] {
            let noise = constraints.given(Step::Noise, &source.nodes[node.operands[0]]);
            operands[0] = constraints.linear(&[(1, operands[0]), (1, noise)], 0);
        }
        let longest = node.operands.iter().map(|&id| chains[id]).max().unwrap_or(0);
        chains[id] = match node.op {
            Op::Mul | Op::Scores | Op::Mix => longest + 1,
            Op::Primitive(_) | Op::Max(_) | Op::ArgMax { .. } => 0,
            _ => longest,
        };
        lowered[id] = Some(match (&node.op, readers[id]) {
            // The reader's own digits show that the shortfall is not negative.
            (&Op::Shortfall(along), Some((reader, primitive))) => {
                let (_, shortfall) = constraints.claimed_maximum(operands[0], along);
                let (result, digits) = constraints.quantised(shortfall, primitive, false);
                let rebuilt = constraints.linear(&digits, 0);
                constraints.require_a_zero(rebuilt, along);
                lowered[reader] = Some(result);
                shortfall
            }
            _ if chains[id] > MAX_CHAIN => {
                chains[id] = 0;
                let product = constraints.lower(node, &operands);
                constraints.equal_advice(product, Encoding::Signed)
            }
            _ => constraints.lower(node, &operands),
        });
    }
    for (port, &id) in scope.ports.iter().enumerate() {
        if let (true, Some(computed)) = (scope.included[id], lowered[id]) {
            let sealed = constraints.given(Step::Sealed(port), &source.nodes[id]);
            constraints.require(&[(1, computed), (-1, sealed)], 0);
        }
    }
    constraints.program.outputs = source.outputs.iter().filter_map(|&id| lowered[id]).collect();
    constraints
}

/// For each node, a user that quantises it to a range that starts at zero.
fn readers_from_zero(source: &IntegerProgram, scope: &Scope<'_>) -> Vec<Option<(Id, Integer)>> {
    let mut readers = vec![None; source.nodes.len()];
    for (id, node) in source.nodes.iter().enumerate() {
        if let Op::Primitive(primitive) = node.op
            && scope.included[id]
            && quantiser_of(primitive).is_some_and(|quantiser| quantiser.low == 0)
        {
            readers[node.operands[0]] = Some((id, primitive));
        }
    }
    readers
}

fn quantiser_of(primitive: Integer) -> Option<Quantiser> {
    match primitive {
        Integer::Rescale(quantiser) | Integer::Lookup { index: quantiser, .. } => Some(quantiser),
        Integer::Divide | Integer::Sqrt => None,
    }
}

impl Constraints {
    fn lower(&mut self, node: &Node<i64, Integer>, operands: &[Id]) -> Id {
        let op = match node.op.clone() {
            Op::Primitive(Integer::Divide) => return self.quotient(operands[0], operands[1]),
            Op::Primitive(Integer::Sqrt) => return self.root(operands[0]),
            Op::Primitive(primitive) => return self.quantised(operands[0], primitive, true).0,
            Op::Max(along) => return self.maximum(operands[0], along).0,
            Op::Shortfall(along) => return self.maximum(operands[0], along).1,
            Op::ArgMax { run } => return self.first_maximum(operands[0], run),
            Op::Input { first } => Op::Input { first },
            Op::Constant { first } => Op::Constant { first },
            Op::Embed { matrix, column } => Op::Embed { matrix, column },
            Op::Linear { factors, offset } => Op::Linear { factors, offset },
            Op::Mul => Op::Mul,
            Op::View { shape, strides } => Op::View { shape, strides },
            Op::Concat => Op::Concat,
            Op::Spread => Op::Spread,
            Op::Sum(along) => Op::Sum(along),
            Op::MatMul { matrix } => Op::MatMul { matrix },
            Op::Scores => Op::Scores,
            Op::Mix => Op::Mix,
        };
        self.program.push(op, operands, node.domain, node.width)
    }

    /// `x = 2^shift · (index + above − below) + remainder`, where each excess is zero unless the
    /// index is at its own bound. Gives the result, and that sum's terms.
    fn quantised(&mut self, x: Id, op: Integer, may_be_below: bool) -> (Id, Vec<(i64, Id)>) {
        let (quantiser, function) = match op {
            Integer::Lookup { index, first } => (index, Some(first)),
            Integer::Rescale(quantiser) => (quantiser, None),
            Integer::Divide | Integer::Sqrt => unreachable!("these have no quantiser"),
        };
        let (Quantiser { shift, low, bits }, hint) = (quantiser, Integer::Rescale(quantiser));
        let table = Lookup { bits, function };
        let encoding = match function {
            Some(_) => Encoding::Index { low, table },
            None => Encoding::Range { low, bits },
        };
        let index = self.committed(Hint::Result(hint), encoding, &[x]);
        let result = function.map_or(index, |first| {
            let entry =
                self.committed(Hint::Entry { low, first }, Encoding::Entry { table }, &[index]);
            let origin = self.program.push(Op::Constant { first }, &[], Domain::Fixed, 1);
            let origin = self.repeated(origin, self.program.nodes[x].width);
            let origin = self.spread(origin, x);
            self.linear(&[(1, entry), (1, origin)], 0)
        });

        let step = 1 << shift;
        let mut digits = vec![(step, index)];
        if shift > 0 {
            let (hint, encoding) = (Hint::Remainder { shift }, Encoding::Remainder { shift });
            digits.push((1, self.committed(hint, encoding, &[x])));
        }
        let sides = [
            (Hint::Above(quantiser), quantiser.high(), step),
            (Hint::Below(quantiser), low, -step),
        ];
        for (hint, bound, factor) in sides.into_iter().take(1 + usize::from(may_be_below)) {
            let excess = self.committed(hint, Encoding::Natural, &[x]);
            let product = self.beside(Op::Mul, &[excess, index]);
            self.require(&[(1, product), (-bound, excess)], 0);
            digits.push((factor, excess));
        }
        self.require(&[&digits[..], &[(-1, x)]].concat(), 0);
        (result, digits)
    }

    /// `0 ≤ dividend − quotient · divisor < divisor`, which also shows that the divisor is positive.
    fn quotient(&mut self, dividend: Id, divisor: Id) -> Id {
        let hint = Hint::Result(Integer::Divide);
        let quotient = self.committed(hint, Encoding::Signed, &[dividend, divisor]);
        let product = self.beside(Op::Mul, &[quotient, divisor]);
        let remainder = self.natural(&[(1, dividend), (-1, product)], 0);
        self.natural(&[(1, divisor), (-1, remainder)], -1);
        quotient
    }

    /// `0 ≤ x − root² ≤ 2 · root`.
    fn root(&mut self, x: Id) -> Id {
        let root = self.committed(Hint::Result(Integer::Sqrt), Encoding::Natural, &[x]);
        let square = self.beside(Op::Mul, &[root, root]);
        let remainder = self.natural(&[(1, x), (-1, square)], 0);
        self.natural(&[(2, root), (-1, remainder)], 0);
        root
    }

    /// No shortfall is negative, and one is zero. Gives the maximum and the shortfalls.
    fn maximum(&mut self, x: Id, along: Along) -> (Id, Id) {
        let (maximum, shortfall) = self.claimed_maximum(x, along);
        let shortfall = self.natural(&[(1, shortfall)], 0);
        self.require_a_zero(shortfall, along);
        (maximum, shortfall)
    }

    /// The selector is 0 or `1 + lead`, so it is a natural number, and it sums to 1. So it marks one
    /// entry, which is the maximum, and every earlier entry falls short by at least 1.
    fn first_maximum(&mut self, x: Id, run: usize) -> Id {
        let along = Along::Run(run);
        let (_, shortfall) = self.claimed_maximum(x, along);
        let selector = self.selector(shortfall, along);
        let is_earlier = self.beside(Op::Primitive(Step::SumOfLater { run }), &[selector]);
        let lead = self.natural(&[(1, shortfall), (-1, is_earlier)], 0);
        let misfit = self.linear(&[(1, selector), (-1, lead)], -1);
        self.require_disjoint(selector, misfit);
        self.reduced(Op::Sum(along), is_earlier, along)
    }

    /// Advice for the maximum, and how far each entry falls short of it. The caller constrains both.
    fn claimed_maximum(&mut self, x: Id, along: Along) -> (Id, Id) {
        let hint = self.reduced(Op::Max(along), x, along);
        let maximum = self.committed(Hint::Operand, Encoding::Signed, &[hint]);
        let everywhere = match along {
            Along::Run(run) => self.repeated(maximum, run),
            Along::Keys => self.spread(maximum, x),
        };
        (maximum, self.linear(&[(1, everywhere), (-1, x)], 0))
    }

    /// A selector that sums to 1 is not zero everywhere, and `x` is zero wherever it is not.
    fn require_a_zero(&mut self, x: Id, along: Along) {
        let selector = self.selector(x, along);
        self.require_disjoint(selector, x);
    }

    fn selector(&mut self, x: Id, along: Along) -> Id {
        let selector = self.committed(Hint::Operand, Encoding::Selector(along), &[x]);
        let total = self.reduced(Op::Sum(along), selector, along);
        self.require(&[(1, total)], -1);
        selector
    }

    /// A value of this shape that comes from outside the program.
    fn given(&mut self, step: Step, &Node { domain, width, .. }: &Node<i64, Integer>) -> Id {
        let zeros =
            self.program.push(Op::Linear { factors: vec![], offset: 0 }, &[], domain, width);
        self.beside(Op::Primitive(step), &[zeros])
    }

    fn require_disjoint(&mut self, a: Id, b: Id) {
        let product = self.beside(Op::Mul, &[a, b]);
        self.require(&[(1, product)], 0);
    }

    /// Advice that equals the sum, and so shows that it is not negative.
    fn natural(&mut self, terms: &[(i64, Id)], offset: i64) -> Id {
        let sum = self.linear(terms, offset);
        self.equal_advice(sum, Encoding::Natural)
    }

    fn equal_advice(&mut self, x: Id, encoding: Encoding) -> Id {
        let advice = self.committed(Hint::Operand, encoding, &[x]);
        self.require(&[(1, advice), (-1, x)], 0);
        advice
    }

    fn require(&mut self, terms: &[(i64, Id)], offset: i64) {
        self.equations.push(Equation { terms: terms.to_vec(), offset });
    }

    fn committed(&mut self, hint: Hint, encoding: Encoding, operands: &[Id]) -> Id {
        self.beside(Op::Primitive(Step::Advice(hint, encoding)), operands)
    }

    fn linear(&mut self, terms: &[(i64, Id)], offset: i64) -> Id {
        let (factors, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        self.beside(Op::Linear { factors, offset }, &operands)
    }

    /// A node in its first operand's domain and width.
    fn beside(&mut self, op: Op<i64, Step>, operands: &[Id]) -> Id {
        let Node { domain, width, .. } = self.program.nodes[operands[0]];
        self.program.push(op, operands, domain, width)
    }

    fn reduced(&mut self, op: Op<i64, Step>, x: Id, along: Along) -> Id {
        let Node { domain, width, .. } = self.program.nodes[x];
        match along {
            Along::Run(run) => self.program.push(op, &[x], domain, width / run),
            Along::Keys => self.program.push(op, &[x], Domain::Rows, width),
        }
    }

    /// Each entry so many times over.
    fn repeated(&mut self, x: Id, times: usize) -> Id {
        let Node { domain, width, .. } = self.program.nodes[x];
        let strides = Strides { offset: 0, steps: vec![1, 0] };
        self.program.push(
            Op::View { shape: vec![width, times], strides },
            &[x],
            domain,
            width * times,
        )
    }

    /// `x` in the domain of `like`.
    fn spread(&mut self, x: Id, like: Id) -> Id {
        let Node { domain, width, .. } = self.program.nodes[like];
        if domain == Domain::Fixed { x } else { self.program.push(Op::Spread, &[x], domain, width) }
    }
}
