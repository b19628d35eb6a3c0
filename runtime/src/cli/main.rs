//! The `vhec` command: arguments in, one report or one error out.

mod answers;
mod args;
mod asked;
mod audit;
mod client;
mod fidelity;
mod info;
mod progress;
mod prove;
mod report;
mod results;
mod run;
mod setup;
mod source;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use vhec::{Error, Result};

use self::args::{Cli, Command};
use self::report::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REJECTED: u8 = 1;
const FAILED: u8 = 2;

/// The compiler recurses up to its nesting limits, on whichever thread runs the command.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => return explain_usage(&usage),
    };
    let outcome = std::panic::catch_unwind(|| run(&cli)).unwrap_or_else(|_| {
        Err(Error::refused("vhec stopped on a fault of its own")
            .with_help("please report it, with the message above"))
    });
    match outcome.and_then(|report| print(report, cli.json)) {
        Ok(status) => status,
        Err(error) => fail(&error, cli.json),
    }
}

fn run(cli: &Cli) -> Result<Report> {
    if let Some(limit) = cli.memory {
        vhec::limit_memory(limit.as_u64());
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, usize::from))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|cause| Error::refused(format!("cannot start threads: {cause}")))?;
    let mut report = Report::default();
    pool.install(|| match &cli.command {
        Command::Check(args) => source::check(args, &mut report),
        Command::Test(args) => source::test(args, &mut report),
        Command::Info(args) => info::info(args, &mut report),
        Command::Compile(args) => source::compile(args, &mut report),
        Command::Run(args) => run::run(args, &mut report),
        Command::Fidelity(args) => fidelity::fidelity(args, &mut report),
        Command::Setup(args) => setup::setup(args, &mut report),
        Command::Keygen(args) => client::keygen(args, &mut report),
        Command::Encrypt(args) => client::encrypt(args, &mut report),
        Command::Request(args) => client::request(args, &mut report),
        Command::Prove(args) => match &args.challenge {
            Some(challenge) => audit::prove(args, challenge, &mut report),
            None => prove::prove(args, &mut report),
        },
        Command::Seal(args) => audit::seal(args, &mut report),
        Command::Challenge(args) => audit::challenge(args, &mut report),
        Command::Odds(args) => audit::odds(args, &mut report),
        Command::Verify(args) => client::verify(args, &mut report),
        Command::Decrypt(args) => client::decrypt(args, &mut report),
    })?;
    Ok(report)
}

fn print(report: Report, json: bool) -> Result<ExitCode> {
    for failure in &report.failures {
        complain(failure);
    }
    let status = if report.failures.is_empty() { 0 } else { FAILED };
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    match report.write(&mut stdout, json).and_then(|()| stdout.flush()) {
        // A reader that has seen enough, such as `head`, changes nothing about the outcome.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::refused(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(status.into()),
    }
}

fn fail(error: &Error, json: bool) -> ExitCode {
    complain(error);
    if json {
        let _ = writeln!(std::io::stdout(), "{}", report::error_object(error));
    }
    if matches!(error, Error::Rejected { .. }) { REJECTED } else { FAILED }.into()
}

fn complain(error: &Error) {
    use miette::ReportHandler;

    // Unwrapped, so that paths and phrases can be copied and searched for.
    let handler = miette::MietteHandlerOpts::new().wrap_lines(false).build();
    let rendered = std::fmt::from_fn(|f| handler.debug(error, f));
    let mut text = String::new();
    if std::fmt::write(&mut text, format_args!("{rendered}")).is_err() {
        text = format!("{error}\n");
    }
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Clap reports `--help` and `--version` as errors too.
fn explain_usage(usage: &clap::Error) -> ExitCode {
    let _ = usage.print();
    if !usage.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().any(|argument| argument == "--json") {
        let message = usage.to_string();
        let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = writeln!(std::io::stdout(), "{}", json!({"ok": false, "error": cause}));
    }
    FAILED.into()
}
