//! `vhec prove`: the server's role if the input is a request, and every role if it is plain.

use std::path::Path;
use std::time::Instant;

use vhec::files::{Outputs, Slot};
use vhec::{
    Answers, Circuit, Error, InferenceKey, KeyFile, Kind, Origin, Proved, Request, Result, Scheme,
    Stored, Trust,
};

use crate::args::{Prove, schedule_name};
use crate::progress::Progress;
use crate::report::{Report, key_digest};
use crate::results::{Results, ResultsFile};
use crate::setup::{self, KeyFiles};
use crate::{answers, source};

struct Job<'a> {
    args: &'a Prove,
    circuit: &'a Circuit,
    files: Outputs,
    response: Slot,
    results: ResultsFile<'a>,
    progress: &'a Progress,
    report: &'a mut Report,
}

/// The files of the owner and the client.
struct OtherRoles<'a>(KeyFiles<'a>, Slot);

pub fn prove(args: &Prove, report: &mut Report) -> Result<()> {
    let (progress, ptau) = (&Progress::start("compiling"), &args.ceremony.ptau);
    let circuit = &source::read(&args.source, ptau.as_deref(), progress, report)?;
    let mut files = Outputs::new(circuit.files().iter().chain(&args.asked.input).chain(ptau));
    let response = files.reserve(&args.out.join("response.bin"))?;
    let results = ResultsFile::reserve("--results", args.results.as_deref(), &mut files)?;
    let input = report.timed("prove", || args.asked.read())?;
    let mut job = Job { args, circuit, files, response, results, progress, report };
    let is_encrypted = circuit.signature().is_encrypted();
    if Kind::of(&input).is_some() {
        args.asked.refuse_generation("a request holds its own prompts, limits and stop ids")?;
        let request = job.report.timed("prove", || Request::from_bytes(input));
        let request = request.map_err(|error| job.at_input(error))?;
        if is_encrypted { job.serve_encrypted(&request) } else { job.serve_public(&request) }?;
    } else {
        let key_files = KeyFiles::reserve(circuit, &args.out, progress, &mut job.files)?;
        let roles = OtherRoles(key_files, job.files.reserve(&args.out.join("request.bin"))?);
        if is_encrypted {
            job.play_encrypted(input, roles)
        } else {
            job.play_public(input, roles)
        }?;
    }
    job.files.commit()
}

impl Job<'_> {
    fn serve_encrypted(&mut self, request: &Request) -> Result<()> {
        let (args, progress) = (self.args, self.progress);
        if args.results.is_some() {
            return Err(Error::refused("`--results` needs plain rows: a server cannot decrypt")
                .with_help("the client gets the results with `vhec decrypt --out FILE`"));
        }
        if let Scheme::Rq(schedule) = request.scheme()
            && args.source.chosen().is_some_and(|chosen| chosen != schedule)
        {
            let name = schedule_name(schedule);
            let message = format!("made for a different circuit: its schedule is `{name}`");
            return Err(self
                .at_input(Error::refused(message))
                .with_help("leave out `--schedule`; a request names its own"));
        }
        let key = self.report.timed("setup", || self.circuit.key_for(request));
        let key = key.map_err(|error| self.at_input(error))?;
        let (proved, ()) = self.answer(|| Ok((key.prove(request, &progress.bar())?, ())))?;
        self.report.concluded("Proved", &key, proved.rows, proved.proof_bytes);
        self.conclude(&proved, Path::new("circuit.vk"), args.asked.path(), None);
        Ok(())
    }

    fn serve_public(&mut self, request: &Request) -> Result<()> {
        let Self { args, circuit, progress, .. } = *self;
        let ptau = args.ceremony.ptau.as_deref();
        let prover = setup::prover(circuit, Some(request), ptau, progress, self.report)?;
        let (proved, answers) = self.answer(|| prover.prove(circuit, request, &progress.bar()))?;
        self.deliver(answers)?;
        self.report.concluded("Proved", prover.key(), proved.rows, proved.proof_bytes);
        self.conclude(&proved, Path::new("circuit.vk"), args.asked.path(), Some(prover.key()));
        Ok(())
    }

    fn play_encrypted(&mut self, input: Vec<u8>, roles: OtherRoles) -> Result<()> {
        let Self { args, circuit, progress, .. } = *self;
        if self.results.reserved.is_some_and(|(_, slot)| self.files.is_inside(slot, &args.out)) {
            return Err(Error::refused(
                "the results are private, and `--out` holds only public files",
            )
            .with_help("give `--results` a path outside that folder"));
        }
        let key = self.report.timed("setup", || circuit.setup(args.source.schedule()))?;
        progress.step("encrypting");
        let rows = args.asked.rows(key.signature(), input, self.report)?;
        key.check_memory(rows.count())?;
        circuit.check_assumptions(&rows)?;
        let secret = key.keygen()?;
        let request = self.report.timed("encrypt", || key.encrypt(&secret, &rows))?;
        let (proved, ()) = self.answer(|| Ok((key.prove(&request, &progress.bar())?, ())))?;
        progress.step("verifying");
        let verified = self.report.timed("verify", || key.verify(&request, &proved.response))?;
        let values = self.report.timed("decrypt", || key.decrypt(&secret, &verified))?;

        Results::decrypted(&key, values).deliver(&self.results, &mut self.files, self.report)?;
        self.report.line("");
        self.report.verified(&key, verified.rows, verified.proof_bytes);
        self.conclude_every_role(roles, &key, &request, &proved, None)
    }

    fn play_public(&mut self, input: Vec<u8>, roles: OtherRoles) -> Result<()> {
        let Self { args, circuit, progress, .. } = *self;
        let bar = progress.bar();
        // Before a first setup, which is long, so that a bad prompt is refused at once.
        let plain = args.asked.parse(circuit.signature(), input, self.report)?;
        let task = self.report.timed("setup", || {
            plain.into_task(circuit.token_terms(&bar)?.as_ref(), circuit.tokenizer(&bar)?)
        })?;
        let prover =
            setup::prover(circuit, None, args.ceremony.ptau.as_deref(), progress, self.report)?;
        let (key, request) = (prover.key(), prover.key().request(task)?);
        let (proved, _) = self.answer(|| prover.prove(circuit, &request, &bar))?;
        progress.step("verifying");
        let verify = || key.verify(&request, &proved.response, Trust::Digest(key.digest()));
        let accepted = self.report.timed("verify", verify)?;

        self.deliver(accepted.answers)?;
        self.report.verified(key, proved.rows, accepted.proof_bytes);
        self.conclude_every_role(roles, key, &request, &proved, Some(key))
    }

    /// Whatever the server does beyond evaluating counts as proving, writing the response included.
    fn answer<T>(&mut self, prove: impl FnOnce() -> Result<(Proved, T)>) -> Result<(Proved, T)> {
        let start = Instant::now();
        let (proved, rest) = prove()?;
        self.files.fill(self.response, &proved.response.parts())?;
        self.report.spent("evaluate", proved.evaluate);
        self.report.spent("prove", start.elapsed().saturating_sub(proved.evaluate));
        Ok((proved, rest))
    }

    fn deliver(&mut self, answers: Answers) -> Result<()> {
        let (signature, tokenizer) =
            (self.circuit.signature(), self.circuit.tokenizer(&self.progress.bar())?);
        answers::deliver(
            signature,
            answers,
            tokenizer,
            &self.results,
            &mut self.files,
            self.report,
        )?;
        self.report.line("");
        Ok(())
    }

    fn conclude_every_role(
        &mut self,
        OtherRoles(key_files, request_slot): OtherRoles,
        key: &KeyFile,
        request: &Request,
        proved: &Proved,
        public: Option<&InferenceKey>,
    ) -> Result<()> {
        let request_path = self.args.out.join("request.bin");
        key_files.fill(key, &mut self.files, self.report)?;
        self.files.fill(request_slot, &request.parts())?;
        self.report.wrote("request_bytes", &request_path, request.size());
        self.conclude(proved, &key_files.path, &request_path, public);
        Ok(())
    }

    fn conclude(
        &mut self,
        proved: &Proved,
        key: &Path,
        request: &Path,
        public: Option<&InferenceKey>,
    ) {
        let response = self.args.out.join("response.bin");
        self.report.wrote("response_bytes", &response, proved.response.size());
        let times =
            self.report.times(&["setup", "encrypt", "evaluate", "prove", "verify", "decrypt"]);
        self.report.line(format_args!("Time: {times}"));
        let program = std::env::args_os().next().unwrap_or_else(|| "vhec".into());
        let [program, response, key, request] =
            [Path::new(&program), &response, key, request].map(shell_word);
        let command = format!("{program} verify {response} --key {key} --input {request}");
        match public.filter(|key| key.origin() == Origin::Local) {
            None => {
                self.report.line(format_args!("\nAnyone can check the proof with:\n  {command}"))
            }
            Some(key) => self.report.line(format_args!(
                "\nCheck the proof with:\n  {command}\nThe setup is local, so all but its \
                 maker must trust them, and add:\n  --trust {}",
                key_digest(key)
            )),
        }
        self.report.field("verify_command", command);
    }

    fn at_input(&self, error: Error) -> Error {
        error.at(self.args.asked.path().display())
    }
}

fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let word = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
