//! The public statement of one proof.

use vhec_compiler::rowwise::{Domain, IntegerProgram, Layout, Table};
use vhec_core::hash::Digest;
use vhec_core::transcript::Statement;

use crate::Key;
use crate::descent::SIDE_VARIABLES;

/// The greatest magnitude in [`Job::noise`]. With it, differences of logits still fit 63 bits.
pub const MAX_NOISE: i64 = 1 << 59;

/// The claim that a key's program, on these inputs, gives these outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub layout: Layout,
    /// A row for each of the layout's. The caller keeps them in the range that the program was made for.
    pub inputs: Table<i64>,
    /// A row for each answer.
    pub outputs: Table<i64>,
    /// A row for each answer, which is added to [`IntegerProgram::logits`] before their argmax.
    pub noise: Option<Table<i64>>,
}

/// What else a proof is tied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub key: Digest,
    pub request: Digest,
    /// Which part of the request this proof answers.
    pub part: usize,
}

impl Job {
    /// Names what keeps this from being a job for the program.
    pub(crate) fn check(&self, program: &IntegerProgram) -> Result<(), &'static str> {
        let (Self { layout, inputs, outputs, .. }, most) = (self, 1 << SIDE_VARIABLES);
        let holds = |condition: bool, cause| condition.then_some(()).ok_or(cause);
        let sequences = &layout.sequences;
        let is_sane = sequences.iter().all(|it| it.answers <= it.rows && it.rows <= most);
        holds(is_sane, "a sequence has too many rows or answers")?;
        holds(layout.height(Domain::Rows) <= most, "the job has too many rows")?;
        let looks_back = program.nodes.iter().any(|node| node.domain == Domain::Pairs);
        let is_short = !looks_back || layout.height(Domain::Pairs) <= most;
        holds(is_short, "the job has too many pairs of rows")?;
        holds(layout.height(Domain::Answers) > 0, "the job asks for no answer")?;
        let fits = |table: &Table<i64>, domain, width| {
            width > 0 && (table.width, table.values.len()) == (width, width * layout.height(domain))
        };
        holds(fits(inputs, Domain::Rows, program.inputs), "the inputs do not fit the program")?;
        if let Some(noise) = &self.noise {
            let width = program.logits().map_or(0, |logits| program.nodes[logits].width);
            let is_small = noise.values.iter().all(|it| (-MAX_NOISE..=MAX_NOISE).contains(it));
            holds(
                is_small && fits(noise, Domain::Answers, width),
                "the noise does not fit the program",
            )?;
        }
        let width = program.output_width();
        holds(fits(outputs, Domain::Answers, width), "the outputs do not fit the program")
    }

    /// Starts a tape on the whole statement.
    pub(crate) fn tape<T>(
        &self,
        key: &Key,
        binding: &Binding,
        start: impl FnOnce(&Statement<'_>) -> T,
    ) -> T {
        let sequences = &self.layout.sequences;
        let lengths = sequences.iter().flat_map(|sequence| [sequence.rows, sequence.answers]);
        let lengths = [sequences.len()].into_iter().chain(lengths).map(|length| length as i64);
        let tables = [&self.inputs, &self.outputs].into_iter().chain(&self.noise);
        let numbers = lengths.chain(tables.flat_map(|table| &table.values).copied());
        let bytes: Vec<u8> =
            key.digest.into_iter().chain(numbers.flat_map(i64::to_le_bytes)).collect();
        let Binding { key, request, part } = binding;
        start(&Statement {
            protocol: "vhec bn254 proof 1",
            key,
            request,
            part: *part,
            outputs: &bytes,
        })
    }
}
