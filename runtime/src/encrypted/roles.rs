//! What client, server and verifier each do with a circuit key.

use vhec_core::{Backend, Progress};
use vhec_rq::DecryptError;

use crate::key::{different_circuit, malformed_request};
use crate::{
    CircuitKey, Error, Proved, Request, Response, Result, Rows, SecretKey, Stored, counted, memory,
};

/// A response that is the key's answer to the request. Only [`CircuitKey::verify`] makes one.
pub struct Verified<'a> {
    inner: vhec_rq::Verified<'a>,
    key: crate::Digest,
    pub rows: usize,
    /// The response less its outputs.
    pub proof_bytes: u64,
}

impl CircuitKey {
    pub fn keygen(&self) -> Result<SecretKey> {
        let secret = vhec_rq::SecretKey::generate()
            .map_err(|cause| Error::refused(format!("the system gives no randomness: {cause}")))?;
        Ok(SecretKey::seal(self, secret))
    }

    pub fn encrypt(&self, secret: &SecretKey, rows: &Rows) -> Result<Request> {
        self.check_secret(secret)?;
        let values = rows.values_for(self.signature())?;
        let job = format!("encrypting {}", counted(rows.count(), "row"));
        memory::require(self.sizes(rows.count()).request.saturating_mul(2), job)?;
        let body = self.backend.encrypt(&secret.inner, values).map_err(Error::refused)?;
        Ok(Request::seal(self, body))
    }

    /// Fails if this machine has too little memory to prove that many rows.
    pub fn check_memory(&self, rows: usize) -> Result<()> {
        let job = format!("proving {}", counted(rows, "row"));
        memory::require(self.sizes(rows).prover_memory, job)
    }

    /// Evaluates and proves. `progress` hears each step's name and the share done.
    pub fn prove(&self, request: &Request, progress: Progress) -> Result<Proved> {
        self.check_request(request)?;
        let rows = self.backend.rows(request.0.body()).map_err(malformed_request)?;
        self.check_memory(rows)?;
        let proved = self.backend.prove(request.0.body(), progress).map_err(malformed_request)?;
        let response = Response::seal(self, request.0.checksum, proved.response);
        let proof_bytes = self.proof_bytes(&response, rows);
        Ok(Proved { response, rows, proof_bytes, evaluate: proved.evaluate })
    }

    /// Every failure is an [`Error::Rejected`].
    pub fn verify<'a>(&self, request: &'a Request, response: &'a Response) -> Result<Verified<'a>> {
        self.check_labels(request, response)?;
        let (request, body) = (request.0.body(), response.0.body());
        let inner = self.backend.verify(request, body).map_err(Error::rejected)?;
        let rows = self.backend.rows(request).map_err(Error::rejected)?;
        Ok(Verified {
            inner,
            key: self.digest(),
            rows,
            proof_bytes: self.proof_bytes(response, rows),
        })
    }

    /// Each row's outputs, flattened in order and rounded. Never show them to the server: what is
    /// left of their noise leaks the secret key.
    pub fn decrypt(&self, secret: &SecretKey, verified: &Verified) -> Result<Vec<Vec<f64>>> {
        self.check_secret(secret)?;
        if verified.key != self.digest() {
            return Err(different_circuit("response").into_rejection());
        }
        self.backend.decrypt(&secret.inner, &verified.inner).map_err(|cause| match cause {
            DecryptError::ForeignRequest => {
                Error::refused("the request was not encrypted with this secret key")
                    .with_help("use the secret key that `encrypt` was given")
            }
            DecryptError::Canary => Error::refused(
                "a row broke one of the circuit's `assume`s, and spoiled the results",
            )
            .with_help("`vhec run` on the source and the same rows names the row"),
        })
    }

    fn proof_bytes(&self, response: &Response, rows: usize) -> u64 {
        response.size().saturating_sub(self.backend.estimate(rows).outputs)
    }

    fn check_secret(&self, secret: &SecretKey) -> Result<()> {
        if secret.key_digest() != self.digest() {
            return Err(different_circuit("secret key").with_help(
                "run `vhec keygen` with this circuit key, and a new path for the secret",
            ));
        }
        Ok(())
    }
}
