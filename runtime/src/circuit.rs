//! A compiled `.vhe` file: what its owner and the server hold, and the client does not.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use vhec_compiler::Source;
use vhec_compiler::ckks::{self, Planned, Schedule, Summary};
use vhec_compiler::ir::{Interpreter, Op, Program, Signature};

use crate::{CircuitKey, Error, FileLoader, Request, Result, Rows, counted, memory};

pub struct Circuit {
    program: Program,
    files: Vec<PathBuf>,
}

impl Circuit {
    pub fn read(path: &Path) -> Result<Self> {
        let loader = FileLoader::default();
        Self::compile(&loader.open(path)?, loader)
    }

    /// Modules and weights are looked for beside `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        Self::compile(&Source::new(name, text), FileLoader::default())
    }

    fn compile(source: &Source, loader: FileLoader) -> Result<Self> {
        let program = vhec_compiler::compile(source, &loader)?;
        Ok(Self { program, files: loader.into_files() })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn signature(&self) -> &Signature {
        &self.program.signature
    }

    /// The sources and weights that it was compiled from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether a backend in this build takes it.
    pub fn is_provable(&self) -> bool {
        self.signature().inputs.iter().any(|input| input.secret)
    }

    /// Each row's exact outputs, in f64 with no cryptography. Checks every `assume`.
    pub fn run(&self, rows: &Rows) -> Result<Vec<Vec<f64>>> {
        let bytes = rows.count() as u64 * (8 * self.signature().output_width() as u64 + 64);
        memory::require(bytes, format_args!("running {}", counted(rows.count(), "row")))?;
        let values = rows.values_for(self.signature())?;
        let run = |interpreter: &mut Interpreter, (index, row): (usize, &[f64])| {
            interpreter.run(row).map_err(|error| error.context(format!("row {}", index + 1)))
        };
        let rows = values.par_chunks(self.signature().input_width()).enumerate().with_min_len(64);
        // Collected first, so that the row reported is the earliest on any thread count.
        let results: Vec<_> = rows.map_init(|| Interpreter::new(&self.program), run).collect();
        Ok(results.into_iter().collect::<Result<_, _>>()?)
    }

    /// Fails at the first row that breaks an `assume`.
    pub fn check_assumptions(&self, rows: &Rows) -> Result<()> {
        if self.program.nodes().any(|(_, node)| matches!(node.op, Op::Assume(_))) {
            self.run(rows)?;
        }
        Ok(())
    }

    pub fn plan(&self, schedule: Schedule) -> Result<Planned> {
        if !self.is_provable() {
            let message = "no backend in this build proves a circuit with no secret input";
            return Err(vhec_compiler::Diagnostic::new(&self.program.span, message)
                .label("every input is public")
                .help("mark an input `secret` to prove it under encryption, or use `vhec run`")
                .into());
        }
        Ok(ckks::plan(&self.program, schedule)?)
    }

    /// The same circuit and schedule always give the same key, byte for byte.
    pub fn setup(&self, schedule: Schedule) -> Result<CircuitKey> {
        Ok(self.setup_with_summary(schedule)?.0)
    }

    pub fn setup_with_summary(&self, schedule: Schedule) -> Result<(CircuitKey, Summary)> {
        let Planned { plan, summary, .. } = self.plan(schedule)?;
        Ok((CircuitKey::new(self.program.digest(), self.signature().clone(), schedule, plan)?, summary))
    }

    /// The key that a request was made with, if it is a key of this circuit.
    pub fn key_for(&self, request: &Request) -> Result<CircuitKey> {
        let key = self.setup(request.schedule())?;
        if key.digest() != request.key_digest() {
            return Err(Error::refused("the request was made for a different circuit").with_help(
                "the source, the weights or the release of vhec differs from the one used at setup; \
                 restore it, or run `vhec setup` again and have the client encrypt with the new key",
            ));
        }
        Ok(key)
    }
}
