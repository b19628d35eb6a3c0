//! `hf:` weights, from a stand-in for the Hub that each test runs on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::harness::*;
use crate::tiny_llama::{self, Files, Llama};
use crate::{gguf, shards, tiny};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";

#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    /// Each of these three affects only the weights.
    CutShort,
    Damaged,
    Silent,
    Gated,
}

#[derive(Default)]
struct State {
    fault: Fault,
    files: Files,
    /// Each request's head, in lower case.
    heard: Vec<String>,
}

struct Hub {
    address: String,
    state: Arc<Mutex<State>>,
    folder: Folder,
}

impl Hub {
    fn start() -> Self {
        let files = tiny::files(1).into_iter().map(|(name, bytes)| (name.to_owned(), bytes));
        Self::serve(files.collect(), &tiny::source("hf:owner/tiny"))
    }

    fn serve(files: Files, source: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            // A silent server keeps its connections open.
            let mut open = Vec::new();
            for stream in listener.incoming() {
                open.extend(answer(stream.unwrap(), &mut shared.lock().unwrap()));
            }
        });
        Self { address, state, folder: Folder::with(source, "") }
    }

    /// Returns standard error, and the requests that the command made.
    #[track_caller]
    fn run(&self, fault: Fault, status: i32, arguments: &str) -> (String, Vec<String>) {
        self.state.lock().unwrap().fault = fault;
        let mut command = self.folder.command(VHEC);
        command.env_remove("HF_HUB_OFFLINE").env("HF_ENDPOINT", &self.address).env("NO_PROXY", "*");
        command
            .env("HF_TOKEN", "hf_test")
            .env("HF_HUB_DOWNLOAD_TIMEOUT", if fault == Fault::Silent { "1" } else { "60" });
        let run = self.folder.finish(status, command.args(shlex::split(arguments).unwrap()));
        (run.stderr, std::mem::take(&mut self.state.lock().unwrap().heard))
    }
}

fn answer(mut stream: TcpStream, state: &mut State) -> Option<TcpStream> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head =
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n").to_lowercase();
    state.heard.push(head.clone());
    let path = head.split(' ').nth(1)?;
    let is_asked = |name: &str| {
        ["main", COMMIT].iter().any(|at| path == format!("/owner/tiny/resolve/{at}/{name}"))
    };
    let file = state.files.iter().find(|(name, _)| is_asked(name)).cloned();
    let Some((name, mut body)) = file.filter(|_| state.fault != Fault::Gated) else {
        let status = if state.fault == Fault::Gated { 401 } else { 404 };
        write!(stream, "HTTP/1.1 {status} No\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
            .ok()?;
        return None;
    };
    let sha256 = ring::digest::digest(&ring::digest::SHA256, &body);
    let tag: String = sha256.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let range = head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
    body.drain(..range.map_or(0, |start| start.parse().unwrap()));
    let (status, length) = (if range.is_some() { 206 } else { 200 }, body.len());
    match state.fault {
        _ if head.starts_with("head") => body.clear(),
        Fault::Silent if name == WEIGHTS => return Some(stream),
        Fault::CutShort if name == WEIGHTS => body.truncate(1000),
        Fault::Damaged if name == WEIGHTS => body[length / 2] ^= 1,
        _ => {}
    }
    let headers = format!("content-length: {length}\r\nx-repo-commit: {COMMIT}\r\netag: \"{tag}\"");
    write!(stream, "HTTP/1.1 {status} Yes\r\nconnection: close\r\n{headers}\r\n\r\n").ok()?;
    stream.write_all(&body).ok().and(None)
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_cache() {
    let mut hub = Hub::start();
    hub.folder.fails(2, "check c.vhe", &["hf:owner/tiny", "HF_HUB_OFFLINE", "c.vhe:2:"]);
    let prove = "prove c.vhe --prompt 'the sky' --max-tokens 2 --out .";
    let (_, heard) = hub.run(Fault::None, 0, prove);
    assert!(heard.iter().all(|head| head.contains("authorization: bearer hf_test")));
    let model = hub.folder.1.path().join("hub/hub/models--owner--tiny");
    assert_eq!(std::fs::read_to_string(model.join("refs/main")).unwrap(), COMMIT);
    for (name, bytes) in tiny::files(1) {
        assert!(std::fs::read(model.join("snapshots").join(COMMIT).join(name)).unwrap() == bytes);
    }
    assert_eq!(hub.run(Fault::None, 0, prove).1, [""; 0]);
    hub.folder.run(0, prove);

    // A client with only the key gets the tokenizer, and no weights. An untrusted key gets nothing.
    hub.folder.change_user();
    std::fs::remove_file(hub.folder.path("tokenizer.json")).unwrap();
    assert_eq!(hub.run(Fault::None, 1, VERIFY).1, [""; 0]);
    let (_, heard) = hub.run(Fault::None, 0, tiny::REQUEST);
    assert!(!heard.is_empty() && heard.iter().all(|head| head.contains("/tokenizer.json ")));
}

#[test]
fn shards_and_a_gguf_file_are_downloaded_once() {
    let gguf = vec![("f16/m.gguf".to_owned(), gguf::example())];
    let sharded = shards::files(&Llama::grouped());
    for (files, address) in [(sharded, "hf:owner/tiny"), (gguf, "hf:owner/tiny/f16/m.gguf@main")] {
        let hub = Hub::serve(files, &tiny_llama::source(address));
        hub.run(Fault::None, 0, "check c.vhe");
        assert_eq!(hub.run(Fault::None, 0, "check c.vhe").1, [""; 0]);
    }
}

#[test]
fn an_index_cannot_name_a_file_outside_the_model() {
    let index = br#"{"weight_map": {"w": "../../other/model.safetensors"}}"#;
    let files = vec![(shards::INDEX.to_owned(), index.to_vec())];
    let hub = Hub::serve(files, &tiny_llama::source("hf:owner/tiny"));
    let (error, heard) = hub.run(Fault::None, 2, "check c.vhe");
    assert!(error.contains("../../other") && !heard.concat().contains("/other/"), "{error}");
}

#[test]
fn a_download_that_is_cut_short_resumes() {
    let hub = Hub::start();
    let (error, _) = hub.run(Fault::CutShort, 2, "check c.vhe");
    assert!(
        error.contains("cannot download model.safetensors") && error.contains("to resume"),
        "{error}"
    );
    let (_, heard) = hub.run(Fault::None, 0, "check c.vhe");
    assert!(heard.iter().any(|head| head.contains("range: bytes=1000-")), "{heard:?}");
}

#[test]
fn a_failed_download_says_why_and_spoils_nothing() {
    let hub = Hub::start();
    let cases = [
        (Fault::Gated, "HF_TOKEN"),
        (Fault::Damaged, "arrived damaged"),
        (Fault::Silent, "timeout"),
    ];
    for (fault, cause) in cases {
        let (error, _) = hub.run(fault, 2, "check c.vhe");
        assert!(error.contains("hf:owner/tiny") && error.contains(cause), "{error}");
    }
    hub.run(Fault::None, 0, "check c.vhe");
    for (address, cause) in
        [("hf:owner/other", "found no `model.safetensors`"), ("hf:../tiny", "not of the form")]
    {
        hub.folder.write("c.vhe", tiny::source(address));
        let (error, _) = hub.run(Fault::None, 2, "check c.vhe");
        assert!(error.contains(cause), "{error}");
    }
}
