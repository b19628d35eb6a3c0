//! `vhec prove`: the server's role if the input is a request, and every role if it is rows.

use std::path::Path;
use std::time::Instant;

use bytesize::ByteSize;
use vhec::files::{self, Outputs, Slot};
use vhec::{Circuit, CircuitKey, Error, Kind, Proved, Request, Result, Rows, Stored, counted};

use crate::args::{Prove, schedule_name};
use crate::client::report_verified;
use crate::progress::Progress;
use crate::report::Report;
use crate::results::{Results, ResultsFile};

struct Job<'a> {
    args: &'a Prove,
    circuit: Circuit,
    files: Outputs,
    response: Slot,
    progress: Progress,
    report: &'a mut Report,
}

pub fn prove(args: &Prove, report: &mut Report) -> Result<()> {
    let progress = Progress::start("compiling");
    let circuit = report.timed("setup", || Circuit::read(&args.source.file))?;
    let mut files = Outputs::new(circuit.files().iter().chain([&args.input]));
    let response = files.reserve(&args.out.join("response.bin"))?;
    let input = report.timed("prove", || files::read(&args.input))?;
    let mut job = Job { args, circuit, files, response, progress, report };
    match Kind::of(&input) {
        Some(_) => job.serve(input)?,
        None => job.play_every_role(input)?,
    }
    job.files.commit()
}

impl Job<'_> {
    fn serve(&mut self, input: Vec<u8>) -> Result<()> {
        let args = self.args;
        let at_input = |error: Error| error.at(args.input.display());
        let request =
            self.report.timed("prove", || Request::from_bytes(input)).map_err(at_input)?;
        if args.results.is_some() {
            return Err(Error::refused("`--results` needs plain rows: a server cannot decrypt")
                .with_help("the client gets the results with `vhec decrypt --out FILE`"));
        }
        if args.source.chosen().is_some_and(|schedule| schedule != request.schedule()) {
            let name = schedule_name(request.schedule());
            let message = format!("made for a different circuit: its schedule is `{name}`");
            return Err(at_input(Error::refused(message))
                .with_help("leave out `--schedule`; a request names its own"));
        }
        let key =
            self.report.timed("setup", || self.circuit.key_for(&request)).map_err(at_input)?;
        let proved = self.answer(&key, &request)?;

        let bits = self.report.used_key(&key);
        self.report.field("rows", proved.rows);
        self.report.field("proof_bytes", proved.proof_bytes);
        let (rows, proof) = (counted(proved.rows, "row"), ByteSize(proved.proof_bytes));
        self.report
            .line(format_args!("Proved {rows}, with a proof of {proof} at {bits}-bit security"));
        self.conclude(&proved, Path::new("circuit.vk"), &args.input);
        Ok(())
    }

    fn play_every_role(&mut self, input: Vec<u8>) -> Result<()> {
        let args = self.args;
        let (key_path, request_path) = (args.out.join("circuit.vk"), args.out.join("request.bin"));
        let key_slot = self.files.reserve(&key_path)?;
        let request_slot = self.files.reserve(&request_path)?;
        let file = ResultsFile::reserve("--results", args.results.as_deref(), &mut self.files)?;
        if file.reserved.is_some_and(|(_, slot)| self.files.is_inside(slot, &args.out)) {
            return Err(Error::refused(
                "the results are private, and `--out` holds only public files",
            )
            .with_help("give `--results` a path outside that folder"));
        }

        let key = self.report.timed("setup", || self.circuit.setup(args.source.schedule()))?;
        self.progress.step("encrypting");
        let rows = Rows::parse(key.signature(), &input, &args.input)?;
        drop(input);
        self.report.read_rows(&rows, &args.input);
        key.check_memory(rows.count())?;
        self.circuit.check_assumptions(&rows)?;
        let secret = key.keygen()?;
        let request = self.report.timed("encrypt", || key.encrypt(&secret, &rows))?;
        let proved = self.answer(&key, &request)?;
        self.progress.step("verifying");
        let verified = self.report.timed("verify", || key.verify(&request, &proved.response))?;
        let values = self.report.timed("decrypt", || key.decrypt(&secret, &verified))?;

        self.files.fill(key_slot, &key.parts())?;
        self.files.fill(request_slot, &request.parts())?;
        Results::decrypted(&key, values).deliver(&file, &mut self.files, self.report)?;
        self.report.line("");
        report_verified(&key, &verified, self.report);
        self.report.wrote("key_bytes", &key_path, key.size());
        self.report.wrote("request_bytes", &request_path, request.size());
        self.conclude(&proved, &key_path, &request_path);
        Ok(())
    }

    /// Whatever the server does beyond evaluating counts as proving, writing the response included.
    fn answer(&mut self, key: &CircuitKey, request: &Request) -> Result<Proved> {
        let start = Instant::now();
        let proved = key.prove(request, &self.progress.bar())?;
        self.files.fill(self.response, &proved.response.parts())?;
        self.report.spent("evaluate", proved.evaluate);
        self.report.spent("prove", start.elapsed().saturating_sub(proved.evaluate));
        Ok(proved)
    }

    fn conclude(&mut self, proved: &Proved, key: &Path, request: &Path) {
        let response = self.args.out.join("response.bin");
        self.report.wrote("response_bytes", &response, proved.response.size());
        let times =
            self.report.times(&["setup", "encrypt", "evaluate", "prove", "verify", "decrypt"]);
        self.report.line(format_args!("Time: {times}"));
        let program = std::env::args_os().next().unwrap_or_else(|| "vhec".into());
        let [program, response, key, request] =
            [Path::new(&program), &response, key, request].map(shell_word);
        let command = format!("{program} verify {response} --key {key} --input {request}");
        self.report.line(format_args!("\nAnyone can check the proof with:\n  {command}"));
        self.report.field("verify_command", command);
    }
}

fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let word = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
