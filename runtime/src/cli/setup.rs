//! `vhec setup`: the owner's role.

use std::path::{Path, PathBuf};

use vhec::files::{self, Outputs, Slot};
use vhec::{
    Cache, Circuit, Error, KeyFile, Origin, Prover, Request, Result, Setup, Stored, Tokenizer,
};

use crate::progress::Progress;
use crate::report::{Report, key_digest};
use crate::{args, info, source};

/// `circuit.vk`, and the tokenizer that a client needs beside it.
pub struct KeyFiles<'a> {
    pub path: PathBuf,
    key: Slot,
    tokenizer: Option<(Slot, &'a Tokenizer)>,
}

pub fn setup(args: &args::Setup, report: &mut Report) -> Result<()> {
    let (progress, ptau) = (Progress::start("compiling"), args.ceremony.ptau.as_deref());
    let circuit = source::read(&args.source, ptau, &progress, report)?;
    let mut files = Outputs::new(circuit.files().iter().chain(&args.ceremony.ptau));
    let key_files = KeyFiles::reserve(&circuit, &args.out, &progress, &mut files)?;
    let reference = args.save_reference.as_deref().map(|path| files.reserve(path)).transpose()?;
    let rows = args.size.rows.map(|rows| rows as usize);
    if circuit.signature().is_encrypted() {
        if reference.is_some() {
            return Err(Error::refused("a circuit with a secret input has no reference string"));
        }
        let key = report.timed("setup", || circuit.setup(args.source.schedule()))?;
        key_files.fill(&key, &mut files, report)?;
        let bits = report.used_key(&key);
        report.line(format_args!("{bits}-bit security, Blake3 digest {}", key_digest(&key)));
        info::encrypted::report_sizes(&key, rows, report);
    } else {
        let job = info::inference::Job::new(circuit.signature(), rows, None)?;
        let prover = prover(&circuit, None, ptau, &progress, report)?;
        let key = prover.key();
        key_files.fill(key, &mut files, report)?;
        reference.map_or(Ok(()), |slot| files.fill(slot, &[&prover.reference_bytes()]))?;
        let bits = report.used_key(key);
        report.line(format_args!("{bits}-bit security, Blake3 digest {}", key_digest(key)));
        report.line(origin(key.origin()));
        info::inference::report_sizes(key, &job, report);
    }
    files.commit()
}

/// The owner's prover, or a server's for `request`.
pub fn prover(
    circuit: &Circuit,
    request: Option<&Request>,
    ptau: Option<&Path>,
    progress: &Progress,
    report: &mut Report,
) -> Result<Prover> {
    let setup = Setup { cache: &Cache::default(), ptau, progress: &progress.bar() };
    report.timed("setup", || match request {
        Some(request) => circuit.prover_for(request, setup),
        None => circuit.prover(setup),
    })
}

pub fn origin(origin: Origin) -> &'static str {
    match origin {
        Origin::Hermez => "The reference string is the Hermez ceremony's.",
        Origin::Local => {
            "The setup is local: all but its maker must trust them, and verify with `--trust DIGEST`."
        }
    }
}

impl<'a> KeyFiles<'a> {
    pub fn reserve(
        circuit: &'a Circuit,
        folder: &Path,
        progress: &Progress,
        outputs: &mut Outputs,
    ) -> Result<Self> {
        let (path, beside) = (folder.join("circuit.vk"), folder.join(Tokenizer::FILE));
        let is_there = |tokenizer: &Tokenizer| {
            beside.is_file() && files::read(&beside).is_ok_and(|bytes| bytes == tokenizer.bytes())
        };
        let key = outputs.reserve(&path)?;
        let tokenizer = match circuit.tokenizer(&progress.bar())? {
            Some(tokenizer) if !is_there(tokenizer) => Some((outputs.reserve(&beside)?, tokenizer)),
            _ => None,
        };
        Ok(Self { path, key, tokenizer })
    }

    pub fn fill(&self, key: &KeyFile, outputs: &mut Outputs, report: &mut Report) -> Result<()> {
        outputs.fill(self.key, &key.parts())?;
        report.wrote("key_bytes", &self.path, key.size());
        self.tokenizer.map_or(Ok(()), |(slot, tokenizer)| outputs.fill(slot, &[tokenizer.bytes()]))
    }
}
