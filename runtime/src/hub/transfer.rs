//! One file's way from the Hub to the disk: resumed if it was cut short, and checked at the end.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ring::digest::{Context, SHA256};
use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;

use super::{is_plain_path, variable};
use crate::mapping::Bytes;
use crate::{Error, Result, files};

/// How long the server may be silent, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const PATIENCE_SECONDS: u32 = 60;
const REDIRECTS: usize = 10;

pub struct Client {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

pub struct Remote {
    path: String,
    pub commit: String,
    size: Option<u64>,
    /// In hexadecimal. The Hub gives it for large files.
    sha256: Option<String>,
}

impl Client {
    pub fn new(token: Option<String>) -> Self {
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        let patience = Some(Duration::from_secs(seconds.unwrap_or(PATIENCE_SECONDS).into()));
        #[expect(deprecated, reason = "the post-quantum provider is a large C library to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("vhec/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(patience)
            .timeout_per_read(patience);
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let endpoint = endpoint.trim_end_matches('/').to_owned();
        Self { agent: config.build().into(), endpoint, token }
    }

    /// `None` if the endpoint has nothing at `path`.
    pub fn find(&self, path: &str) -> Result<Option<Remote>> {
        let mut url = format!("{}{path}", self.endpoint);
        // The metadata is on the Hub's own last answer, which may redirect to a storage host.
        for _ in 0..REDIRECTS {
            let request = self.authorised(self.agent.head(&url)).config().max_redirects(0).build();
            let response = match request.call() {
                Err(ureq::Error::StatusCode(404)) => return Ok(None),
                outcome => outcome.map_err(explain)?,
            };
            let header = |name| response.headers().get(name)?.to_str().ok();
            let is_redirect = response.status().is_redirection();
            if let Some(moved) = header("location").filter(|to| is_redirect && is_local(to)) {
                let origin: Vec<_> = self.endpoint.split('/').take(3).collect();
                url = origin.join("/") + moved;
                continue;
            }
            let commit = header("x-repo-commit").filter(|commit| is_plain_path(commit));
            let Some(commit) = commit else { break };
            let size =
                header("x-linked-size").or(header("content-length").filter(|_| !is_redirect));
            let tag = header("x-linked-etag").or(header("etag")).unwrap_or_default();
            return Ok(Some(Remote {
                path: path.to_owned(),
                commit: commit.to_owned(),
                size: size.and_then(|size| size.parse().ok()),
                sha256: Some(tag.trim_matches('"').to_owned()).filter(|tag| tag.len() == 64),
            }));
        }
        Err(Error::refused("the server does not answer as the Hugging Face Hub does")
            .with_help("check HF_ENDPOINT and any proxy"))
    }

    /// `path` appears only when it is whole.
    pub fn save(&self, remote: &Remote, path: &Path, progress: &dyn Fn(f64)) -> Result<()> {
        let partial = path.with_added_extension("partial");
        let failed = |cause| Error::io("write", path, cause);
        files::create_parent(path).map_err(failed)?;
        let file = File::options().create(true).append(true).open(&partial).map_err(failed)?;
        file.lock().map_err(failed)?;
        if path.exists() {
            // Another process had the lock, and finished.
            let _ = fs::remove_file(&partial);
            return Ok(());
        }
        let length = self.receive(remote, &file, progress, &failed)?;
        let is_whole = remote.size.is_none_or(|size| size == length)
            && remote
                .sha256
                .as_ref()
                .is_none_or(|wanted| Some(wanted) == sha256(&partial).as_ref());
        if !is_whole {
            file.set_len(0).map_err(failed)?;
            return Err(Error::refused("it arrived damaged").with_help("run the command again"));
        }
        file.sync_all().and_then(|()| fs::rename(&partial, path)).map_err(failed)
    }

    /// Appends what `file` lacks, and returns its length.
    fn receive(
        &self,
        remote: &Remote,
        mut file: &File,
        progress: &dyn Fn(f64),
        failed: &dyn Fn(io::Error) -> Error,
    ) -> Result<u64> {
        let mut length = file.metadata().map_err(failed)?.len();
        let mut request =
            self.authorised(self.agent.get(format!("{}{}", self.endpoint, remote.path)));
        if (1..remote.size.unwrap_or(0)).contains(&length) {
            request = request.header("range", format!("bytes={length}-"));
        }
        let response = request.call().map_err(explain)?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            length = 0;
            file.set_len(0).map_err(failed)?;
        }
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 18]);
        loop {
            match body.read(&mut buffer).map_err(interrupted)? {
                0 => return Ok(length),
                count => {
                    file.write_all(&buffer[..count]).map_err(failed)?;
                    length += count as u64;
                    progress(remote.size.map_or(0.0, |size| length as f64 / size as f64));
                }
            }
        }
    }

    fn authorised(&self, request: Request) -> Request {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {}", token.trim())),
            None => request,
        }
    }
}

type Request = ureq::RequestBuilder<WithoutBody>;

fn is_local(location: &str) -> bool {
    location.starts_with('/') && !location.starts_with("//")
}

fn sha256(path: &Path) -> Option<String> {
    const PIECE: usize = 8 << 20;
    let (file, mut hasher) = (Bytes::map(path).ok()?, Context::new(&SHA256));
    let length = file.bytes().len();
    for start in (0..length).step_by(PIECE) {
        hasher.update(file.part(start..length.min(start + PIECE)).bytes());
    }
    Some(hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn explain(error: ureq::Error) -> Error {
    let ureq::Error::StatusCode(status) = error else { return interrupted(error) };
    let way_out = match status {
        401 | 403 => "check the name; a private or gated model needs HF_TOKEN",
        _ => "try again later",
    };
    Error::refused(format!("the server answers with status {status}")).with_help(way_out)
}

fn interrupted(cause: impl Display) -> Error {
    Error::refused(format!("the connection failed ({cause})"))
        .with_help("run the command again to resume, or name a local folder of weights")
}
