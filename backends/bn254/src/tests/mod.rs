mod false_advice;
mod false_cells;
mod false_messages;
mod honest;
mod sealed;
mod streamed;

use std::sync::{Arc, LazyLock};

use vhec_compiler::rowwise::{
    Domain, Id, IntegerMatrix, IntegerProgram, Layout, Node, Op, Parameters, Sequence, Table,
    execute,
};
use vhec_core::transcript::ProverTape;

use crate::prover::{Conduct, Witness, prove_witness};
use crate::{Binding, Job, Key, Reference, Trace, prove, verify};

const BINDING: Binding = Binding { key: [1; 32], request: [2; 32], part: 0 };
const OUT_OF_RANGE: &str = "a value is outside its range or table";
const UNEQUAL: &str = "the computation does not hold";

static REFERENCE: LazyLock<Reference> = LazyLock::new(|| Reference::insecure(8));

struct Case {
    key: Key,
    parameters: Parameters<i64>,
    job: Job,
}

impl Case {
    fn new(
        program: IntegerProgram,
        parameters: Parameters<i64>,
        layout: Layout,
        inputs: Table<i64>,
    ) -> Self {
        let outputs = execute(&program, &parameters, &layout, &inputs, &mut |_, _| ());
        let key = Key::setup(program, &parameters, &REFERENCE, &|_, _| ()).unwrap();
        Self { key, parameters, job: Job { layout, inputs, outputs, noise: None } }
    }

    /// One sequence of these rows. `build` makes the output from the input, and may use a matrix
    /// of 3 by 4 and a table of 64 squares.
    fn of<const WIDTH: usize>(
        rows: &[[i64; WIDTH]],
        build: impl FnOnce(&mut IntegerProgram, Id) -> Id,
    ) -> Self {
        let mut program = IntegerProgram::new(WIDTH);
        (program.constants, program.matrices) = (64, vec![[3, 4]]);
        let input = program.push(Op::Input { first: 0 }, &[], Domain::Rows, WIDTH);
        let result = build(&mut program, input);
        let output = match program.nodes[result] {
            Node { domain: Domain::Answers, .. } => result,
            Node { width, .. } => program.push(Op::Spread, &[result], Domain::Answers, width),
        };
        program.outputs = vec![output];

        let mantissas = Arc::new((-5..7).collect::<Vec<i16>>());
        let matrices = vec![IntegerMatrix { mantissas, multipliers: vec![1, 3, 1000] }];
        let parameters = Parameters { constants: (0..64).map(|x| x * x - 9).collect(), matrices };
        let layout = Layout { sequences: vec![Sequence { rows: rows.len(), answers: rows.len() }] };
        Self::new(program, parameters, layout, Table { width: WIDTH, values: rows.concat() })
    }

    fn proof(&self) -> Vec<u8> {
        prove(&self.key, &REFERENCE, &self.parameters, &BINDING, &self.job, &|_, _| ()).unwrap()
    }

    /// The verdict on the outputs that this conduct leads to.
    fn verdict(&self, conduct: &dyn Conduct) -> Result<(), &'static str> {
        let witness =
            Witness::new(&self.key, (&self.parameters, &Trace::default()), &self.job, conduct);
        let job = Job { outputs: witness.outputs.clone(), ..self.job.clone() };
        let start = (&job, job.tape(&self.key, &BINDING, ProverTape::new));
        let proof = prove_witness(
            &self.key,
            &REFERENCE,
            &self.parameters,
            start,
            &witness,
            conduct,
            &|_, _| (),
        );
        verify(&self.key, &BINDING, &job, &proof).map_err(|rejected| rejected.0)
    }
}

/// Adds to entries of values: each change has a node, an entry and an amount.
struct Altering(Vec<(Id, usize, i64)>);

impl Conduct for Altering {
    fn on_value(&self, id: Id, value: &mut Arc<Table<i64>>) {
        for &(_, entry, amount) in self.0.iter().filter(|change| change.0 == id) {
            Arc::make_mut(value).values[entry] += amount;
        }
    }
}
