//! What users type.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use vhec::{Digest, Schedule};

use crate::audit::{self, Sampled};

const EXAMPLES: &str = "\
Try a circuit, with every role in one command:
  vhec prove net.vhe --input rows.csv --out out
  vhec prove gpt2.vhe --prompt 'The sky is' --max-tokens 8 --out out

Deploy a circuit with a secret input, with the roles apart:
  owner   vhec setup net.vhe --out keys
  client  vhec keygen --key keys/circuit.vk --secret client.sk
  client  vhec encrypt --key keys/circuit.vk --secret client.sk --input rows.csv --out request.bin
  server  vhec prove net.vhe --input request.bin --out answer
  anyone  vhec verify answer/response.bin --key keys/circuit.vk --input request.bin
  client  vhec decrypt answer/response.bin --key keys/circuit.vk --secret client.sk --input request.bin

For a circuit with none, the client's only step is:
  client  vhec request --key keys/circuit.vk --prompt 'The sky is' --max-tokens 8 --out request.bin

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
    /// The most memory to use, such as 2GiB [default: what is available]
    #[arg(long, global = true, value_name = "LIMIT", display_order = 100)]
    pub memory: Option<bytesize::ByteSize>,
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
    #[command(after_help = "Examples:\n  vhec run net.vhe --input rows.csv --out results.csv\n  \
        vhec run gpt2.vhe --prompt 'The sky is' --max-tokens 8 --as-proved")]
    Run(Run),
    /// Compare the integer model that is proved with the real one, on a text
    #[command(after_help = "Example:\n  vhec fidelity gpt2.vhe --text corpus.txt --tokens 8192")]
    Fidelity(Fidelity),
    /// Owner: write the public circuit key, DIR/circuit.vk
    #[command(after_help = "Examples:\n  vhec setup net.vhe --out keys\n  \
        vhec setup gpt2.vhe --ptau powersOfTau28_hez_final_15.ptau --out keys")]
    Setup(Setup),
    /// Client: make a secret key
    #[command(after_help = "Example:\n  vhec keygen --key circuit.vk --secret client.sk")]
    Keygen(Keys),
    /// Client: encrypt rows into a request
    #[command(after_help = "Example:\n  \
        vhec encrypt --key circuit.vk --secret client.sk --input rows.csv --out request.bin")]
    Encrypt(Encrypt),
    /// Client: make a request from prompts or public rows
    #[command(after_help = "Examples:\n  \
        vhec request --key circuit.vk --prompt 'The sky is' --max-tokens 8 --out request.bin\n  \
        vhec request --key circuit.vk --input rows.csv --out request.bin")]
    Request(Ask),
    /// Server: answer a request, with a proof. Given plain input, play every role
    #[command(after_help = "Examples:\n  vhec prove net.vhe --input request.bin --out answer\n  \
        vhec prove net.vhe --input rows.csv --out out --results results.csv\n  \
        vhec prove gpt2.vhe --prompt 'The sky is' --max-tokens 8 --out out")]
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
    /// Worker: answer a request, and commit to the values that a sampled audit will check
    #[command(
        after_help = "Example:\n  vhec seal gpt2.vhe --input request.bin --samples 3 --out ."
    )]
    Seal(audit::Seal),
    /// Auditor: accept one manifest for a request, and draw its challenge
    #[command(after_help = "Example:\n  vhec challenge manifest.bin --key circuit.vk \
        --input request.bin --samples 3 --out challenge.bin")]
    Challenge(audit::Issue),
    /// Show the chance that sampled audits catch a cheat
    #[command(after_help = "Examples:\n  vhec odds --candidates 161 --samples 3 --audits 37\n  \
        vhec odds gpt2.vhe --samples 3 --audit-rate 0.1")]
    Odds(audit::Chances),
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
    /// Give sizes for a request of this many rows, or a sequence of this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub rows: Option<u32>,
}

#[derive(Args)]
pub struct Ceremony {
    /// A snarkjs ceremony file, or a saved reference string [default: a local setup]
    #[arg(long, value_name = "FILE")]
    pub ptau: Option<PathBuf>,
}

/// What a circuit is asked.
#[derive(Args)]
#[command(group = ArgGroup::new("asked").required(true).args(["input", "prompt"]))]
pub struct Input {
    /// Rows (CSV, JSON, JSON Lines or .npy), prompts (JSON Lines) or, for `prove`, a request
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Text to continue; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Vec<String>,
    /// The most tokens to generate for a prompt [default: 16, or as many as fit]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u32>,
    /// Token ids that end generation [default: the model's end-of-text id]
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    pub stop: Vec<u32>,
    /// Always generate up to the limit
    #[arg(long, conflicts_with = "stop")]
    pub no_stop: bool,
    /// Sample at this temperature, from 0 to 100 [default: 0, the likeliest token]
    #[arg(long, value_name = "T")]
    pub temperature: Option<f64>,
    /// Fixes the sample [default: a fresh one for each prompt]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Put each text in the model's chat template, as the user's message
    #[arg(long)]
    pub chat: bool,
    /// A system message to go before it
    #[arg(long, value_name = "TEXT", requires = "chat", allow_hyphen_values = true)]
    pub system: Option<String>,
}

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    pub source: Planning,
    /// Set up even a large model, to report on its key
    #[arg(long)]
    pub setup: bool,
    /// Give sizes for these rows, and the ranges that they reach
    #[arg(long, value_name = "ROWS")]
    pub input: Option<PathBuf>,
    #[command(flatten)]
    pub size: Size,
    #[command(flatten)]
    pub ceremony: Ceremony,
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
    /// With no secret input: the program on rows of reals
    Rows,
    /// With no secret input: the quantised program
    Integer,
    /// The layered circuit or the constraints that are proved
    Gkr,
    /// The pieces in which it is proved
    Chunks,
}

#[derive(Args)]
pub struct Run {
    /// The .vhe source
    pub file: PathBuf,
    #[command(flatten)]
    pub asked: Input,
    /// Write all results: CSV, or JSON Lines for prompts
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Run the integer program that a proof is about
    #[arg(long)]
    pub as_proved: bool,
    /// Write the logits behind each generated token as a row of CSV
    #[arg(long, value_name = "FILE")]
    pub logits: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fidelity {
    /// The .vhe source of a circuit over tokens
    pub file: PathBuf,
    /// Plain text, which is read from its start
    #[arg(long, value_name = "CORPUS")]
    pub text: PathBuf,
    /// The most tokens to predict
    #[arg(long, value_name = "N", default_value = "8192")]
    pub tokens: NonZeroUsize,
    /// Start afresh after this many tokens [default: the circuit's capacity]
    #[arg(long, value_name = "N")]
    pub context: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Setup {
    #[command(flatten)]
    pub source: Planning,
    /// The folder for circuit.vk, and for a model's tokenizer.json
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Also write the reference string, which a server on another machine gives to `--ptau`
    #[arg(long, value_name = "FILE")]
    pub save_reference: Option<PathBuf>,
    #[command(flatten)]
    pub size: Size,
    #[command(flatten)]
    pub ceremony: Ceremony,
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
pub struct Ask {
    /// The circuit key, from `vhec setup`
    #[arg(long, value_name = "circuit.vk")]
    pub key: PathBuf,
    #[command(flatten)]
    pub asked: Input,
    /// The request to write
    #[arg(long, value_name = "request.bin")]
    pub out: PathBuf,
    /// The model's tokenizer.json [default: beside the key, in a cache, or from the Hub]
    #[arg(long, value_name = "FILE")]
    pub tokenizer: Option<PathBuf>,
}

#[derive(Args)]
#[command(mut_arg("samples", |arg| arg.requires("challenge")))]
pub struct Prove {
    #[command(flatten)]
    pub source: Planning,
    #[command(flatten)]
    pub asked: Input,
    /// The folder for response.bin; with plain input, also for circuit.vk and request.bin
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Write all results: CSV, or JSON Lines for prompts. Decrypted ones must go outside DIR
    #[arg(long, value_name = "FILE")]
    pub results: Option<PathBuf>,
    /// Prove only what this auditor's challenge draws
    #[arg(long, value_name = "challenge.bin", conflicts_with_all = ["prompt", "results"])]
    pub challenge: Option<PathBuf>,
    #[command(flatten)]
    pub sampled: Sampled,
    #[command(flatten)]
    pub ceremony: Ceremony,
}

#[derive(Args)]
pub struct Answered {
    /// The server's response.bin
    pub response: PathBuf,
    /// The circuit key, from someone you trust or your own `vhec setup`
    #[arg(long, value_name = "circuit.vk")]
    pub key: PathBuf,
    /// The request that was sent
    #[arg(long, value_name = "request.bin")]
    pub input: PathBuf,
}

impl Answered {
    pub fn paths(&self) -> [&PathBuf; 3] {
        [&self.response, &self.key, &self.input]
    }
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub files: Answered,
    /// Accept only the key with this digest, even if someone else set it up locally
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    pub trust: Option<Digest>,
    #[command(flatten)]
    pub sampled: Sampled,
    /// The model's tokenizer.json [default: beside the key, in a cache, or from the Hub]
    #[arg(long, value_name = "FILE")]
    pub tokenizer: Option<PathBuf>,
    /// Write all proved public results: CSV, or JSON Lines for prompts
    #[arg(long, value_name = "FILE", conflicts_with = "samples")]
    pub out: Option<PathBuf>,
}

fn digest(text: &str) -> Result<Digest, &'static str> {
    let digest = blake3::Hash::from_hex(text.trim());
    digest.map(Into::into).map_err(|_| "a digest has 64 hexadecimal digits")
}

#[derive(Args)]
pub struct Decrypt {
    #[command(flatten)]
    pub files: Answered,
    /// The secret key that encrypted the request
    #[arg(long, value_name = "client.sk")]
    pub secret: PathBuf,
    /// Write all results as CSV
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}
