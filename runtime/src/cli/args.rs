//! What users type.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use vhec::Schedule;

const EXAMPLES: &str = "\
Try a circuit, with every role in one command:
  vhec prove net.vhe --input rows.csv --out out

Deploy it, with the roles apart:
  owner   vhec setup net.vhe --out keys
  client  vhec keygen --key keys/circuit.vk --secret client.sk
  client  vhec encrypt --key keys/circuit.vk --secret client.sk --input rows.csv --out request.bin
  server  vhec prove net.vhe --input request.bin --out answer
  anyone  vhec verify answer/response.bin --key keys/circuit.vk --input request.bin
  client  vhec decrypt answer/response.bin --key keys/circuit.vk --secret client.sk --input request.bin

Exit status: 0 done, 1 proof rejected, 2 anything else.";

/// Hand a tensor computation to an untrusted server, and check the answer.
#[derive(Parser)]
#[command(name = "vhec", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Worker threads [default: one a core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what is wrong with a circuit, if anything
    #[command(after_help = "Example:\n  vhec check net.vhe")]
    Check(Planning),
    /// Run a file's `test` blocks
    #[command(after_help = "Example:\n  vhec test layers.vhe")]
    Test(File),
    /// Show parameters, sizes, security and ranges
    #[command(after_help = "Examples:\n  vhec info net.vhe --rows 100000\n  \
        vhec info net.vhe --input rows.csv")]
    Info(Info),
    /// Print one stage of compilation
    #[command(after_help = "Example:\n  vhec compile net.vhe --emit dot | dot -Tsvg > net.svg")]
    Compile(Compile),
    /// Compute the exact results in f64, with no cryptography
    #[command(after_help = "Example:\n  vhec run net.vhe --input rows.csv --out results.csv")]
    Run(Run),
    /// Owner: write the public circuit key, DIR/circuit.vk
    #[command(after_help = "Example:\n  vhec setup net.vhe --out keys")]
    Setup(Setup),
    /// Client: make a secret key
    #[command(after_help = "Example:\n  vhec keygen --key circuit.vk --secret client.sk")]
    Keygen(Keys),
    /// Client: encrypt rows into a request
    #[command(after_help = "Example:\n  \
        vhec encrypt --key circuit.vk --secret client.sk --input rows.csv --out request.bin")]
    Encrypt(Encrypt),
    /// Server: answer a request, with a proof. Given plain rows, play every role
    #[command(after_help = "Examples:\n  vhec prove net.vhe --input request.bin --out answer\n  \
        vhec prove net.vhe --input rows.csv --out out --results results.csv")]
    Prove(Prove),
    /// Anyone: check that a response is the circuit's answer to a request
    #[command(
        after_help = "Example:\n  vhec verify response.bin --key circuit.vk --input request.bin"
    )]
    Verify(Verify),
    /// Client: verify a response, then decrypt it
    #[command(after_help = "Example:\n  vhec decrypt response.bin --key circuit.vk \
        --secret client.sk --input request.bin --out results.csv")]
    Decrypt(Decrypt),
}

#[derive(Args)]
pub struct File {
    /// The .vhe source
    pub file: PathBuf,
}

#[derive(Args)]
pub struct Planning {
    /// The .vhe source
    pub file: PathBuf,
    /// Where key switches and rescales go
    #[arg(long, value_enum, display_order = 99)]
    schedule: Option<ScheduleName>,
}

impl Planning {
    pub fn chosen(&self) -> Option<Schedule> {
        self.schedule.map(|name| match name {
            ScheduleName::Default => Schedule::Default,
            ScheduleName::Eager => Schedule::Eager,
        })
    }

    pub fn schedule(&self) -> Schedule {
        self.chosen().unwrap_or_default()
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ScheduleName {
    /// Wherever they cost least
    Default,
    /// After every product of ciphertexts
    Eager,
}

pub fn schedule_name(schedule: Schedule) -> &'static str {
    match schedule {
        Schedule::Default => "default",
        Schedule::Eager => "eager",
    }
}

#[derive(Args)]
pub struct Size {
    /// Give sizes for a request of this many rows [default: one full batch]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub rows: Option<u32>,
}

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    pub source: Planning,
    /// Give sizes for these rows, and the ranges that they reach
    #[arg(long, value_name = "ROWS")]
    pub input: Option<PathBuf>,
    #[command(flatten)]
    pub size: Size,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub source: Planning,
    /// The stage to print
    #[arg(long, value_enum, value_name = "STAGE")]
    pub emit: Stage,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// The syntax tree
    Ast,
    /// The optimised tensor program
    Ir,
    /// The tensor program as a Graphviz graph
    Dot,
    /// The range of every value
    Ranges,
    /// The CKKS operations, with their scales
    Ckks,
    /// The layered circuit that is proved
    Gkr,
    /// The pieces in which it is proved
    Chunks,
}

#[derive(Args)]
pub struct Run {
    /// The .vhe source
    pub file: PathBuf,
    /// CSV, JSON, JSON Lines or .npy, one request a row
    #[arg(long, value_name = "ROWS")]
    pub input: PathBuf,
    /// Write all results as CSV
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Setup {
    #[command(flatten)]
    pub source: Planning,
    /// The folder for circuit.vk
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    #[command(flatten)]
    pub size: Size,
}

#[derive(Args)]
pub struct Keys {
    /// The circuit key, from `vhec setup`
    #[arg(long, value_name = "circuit.vk")]
    pub key: PathBuf,
    /// The client's secret key
    #[arg(long, value_name = "client.sk")]
    pub secret: PathBuf,
}

#[derive(Args)]
pub struct Encrypt {
    #[command(flatten)]
    pub keys: Keys,
    /// CSV, JSON, JSON Lines or .npy, one request a row
    #[arg(long, value_name = "ROWS")]
    pub input: PathBuf,
    /// The request to write
    #[arg(long, value_name = "request.bin")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Prove {
    #[command(flatten)]
    pub source: Planning,
    /// A request from `vhec encrypt`, or plain rows (CSV, JSON, JSON Lines or .npy)
    #[arg(long, value_name = "REQUEST|ROWS")]
    pub input: PathBuf,
    /// The folder for response.bin; with plain rows, also for circuit.vk and request.bin
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// With plain rows, write all results as CSV. They are private, so FILE must be outside DIR
    #[arg(long, value_name = "FILE")]
    pub results: Option<PathBuf>,
}

#[derive(Args)]
pub struct Verify {
    /// The server's response.bin
    pub response: PathBuf,
    /// The circuit key, from someone you trust or your own `vhec setup`
    #[arg(long, value_name = "circuit.vk")]
    pub key: PathBuf,
    /// The request that was sent
    #[arg(long, value_name = "request.bin")]
    pub input: PathBuf,
}

#[derive(Args)]
pub struct Decrypt {
    #[command(flatten)]
    pub verify: Verify,
    /// The secret key that encrypted the request
    #[arg(long, value_name = "client.sk")]
    pub secret: PathBuf,
    /// Write all results as CSV
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}
