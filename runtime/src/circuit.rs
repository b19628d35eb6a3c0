//! A compiled `.vhe` file: what its owner and the server hold, and the client does not.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use vhec_compiler::Source;
use vhec_compiler::ckks::{self, Planned, Schedule, Summary};
use vhec_compiler::ir::{Interpreter, Op, Program, Signature};

use crate::home::Home;
use crate::key::foreign_request;
use crate::{
    Cache, CircuitKey, Digest, FileLoader, Progress, Request, Result, Rows, Scheme, Tokenizer,
    counted, memory,
};

pub struct Circuit {
    program: Program,
    files: Vec<PathBuf>,
    digest: OnceLock<Digest>,
    pub(crate) homes: Vec<Home>,
    pub(crate) calibration_file: Option<PathBuf>,
    pub(crate) tokenizer: OnceLock<Option<Tokenizer>>,
}

impl Circuit {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, &|_, _| {})
    }

    /// `progress` hears of downloads.
    pub fn read_with(path: &Path, progress: Progress) -> Result<Self> {
        let loader = FileLoader::new(progress);
        Self::compile(&loader.open(path)?, loader)
    }

    /// Modules and weights are looked for beside `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        Self::compile(&Source::new(name, text), FileLoader::default())
    }

    fn compile(source: &Source, loader: FileLoader) -> Result<Self> {
        let program = vhec_compiler::compile(source, &loader)?;
        let calibration = program.calibration.as_ref();
        let calibration_file =
            calibration.map(|file| loader.beside(file.span.source.name(), &file.path));
        let (mut files, homes) = loader.finish();
        files.extend(calibration_file.clone());
        let (digest, tokenizer) = Default::default();
        Ok(Self { program, files, digest, homes, calibration_file, tokenizer })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn signature(&self) -> &Signature {
        &self.program.signature
    }

    /// The sources, weights and calibration that it reads.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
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
        Ok(ckks::plan(&self.program, schedule)?)
    }

    /// The same circuit and schedule always give the same key, byte for byte.
    pub fn setup(&self, schedule: Schedule) -> Result<CircuitKey> {
        Ok(self.setup_with_summary(schedule)?.0)
    }

    pub fn setup_with_summary(&self, schedule: Schedule) -> Result<(CircuitKey, Summary)> {
        let Planned { plan, summary, .. } = self.plan(schedule)?;
        Ok((CircuitKey::new(self.digest(), self.signature().clone(), schedule, plan)?, summary))
    }

    /// The key that a request was made with, if it is a key of this circuit.
    pub fn key_for(&self, request: &Request) -> Result<CircuitKey> {
        let Scheme::Rq(schedule) = request.scheme() else { return Err(foreign_request()) };
        let key = self.setup(schedule)?;
        key.check_request(request).map_err(|_| foreign_request())?;
        Ok(key)
    }

    /// Covers every operation and weight, so it changes with an edit that a backend rounds away.
    /// It leaves out comments, file names and the names of variables.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| self.program.digest())
    }

    /// The same, with no reading of weights that `cache` knows to be unchanged.
    pub(crate) fn digest_in(&self, cache: &Cache) -> Digest {
        *self.digest.get_or_init(|| {
            self.program.digest_by(&|stored| {
                let stamp = stored.stamp();
                cache.recall(stamp).unwrap_or_else(|| cache.remember(stamp, stored.fingerprint()))
            })
        })
    }
}
