//! The whole backend, on compiled circuits.

mod cheating;
mod client;
mod error_bound;
mod honest;

use rand::RngExt;
use vhec_compiler::Source;
use vhec_compiler::ckks::{Plan, Schedule, plan};
use vhec_compiler::loader::MemoryLoader;
use vhec_core::{Backend, Rejected, VerifyError};

use crate::arithmetic::tests::seeded;
use crate::{Rq, SecretKey};

/// Two layers of products, a matrix, a bias and a path around both layers.
const NETWORK: &str = "circuit c(secret x: [2] in -1..1) -> [2] {
    let h = ([[1, 0.5], [-0.25, 2]] @ x + 0.5) ** 2;
    h * x + x
}";

fn network(row: &[f64]) -> Vec<f64> {
    let h = [row[0] + 0.5 * row[1], -0.25 * row[0] + 2.0 * row[1]].map(|h| (h + 0.5).powi(2));
    vec![h[0] * row[0] + row[0], h[1] * row[1] + row[1]]
}

/// A circuit with a request for it.
struct Job {
    rq: Rq,
    secret: SecretKey,
    rows: Vec<f64>,
    request: Vec<u8>,
}

impl Job {
    fn new(source: &str, schedule: Schedule, rows: Vec<f64>) -> Self {
        let source = Source::new("test.vhe", source);
        let program = vhec_compiler::compile(&source, &MemoryLoader::default()).unwrap();
        Self::of_plan(plan(&program, schedule).unwrap().plan, rows)
    }

    fn of_plan(plan: Plan, rows: Vec<f64>) -> Self {
        let rq = Rq::new(plan, [1; 32]).unwrap();
        let secret = SecretKey::from_bytes(&[2; 32]);
        let request = rq.encrypt_with(&secret, &rows, &[3; 32]).unwrap();
        Self { rq, secret, rows, request }
    }

    fn network(schedule: Schedule, rows: usize) -> Self {
        let mut rng = seeded(11);
        Self::new(NETWORK, schedule, (0..2 * rows).map(|_| rng.random_range(-1.0..=1.0)).collect())
    }

    fn respond(&self) -> Vec<u8> {
        self.rq.prove(&self.request, &|_, _| ()).unwrap().response
    }

    /// The check that the response fails, if any.
    fn verdict(&self, response: &[u8]) -> Result<(), &'static str> {
        match self.rq.verify(&self.request, response) {
            Ok(_) => Ok(()),
            Err(VerifyError::Rejected(Rejected(check))) => Err(check),
            Err(VerifyError::Request(cause)) => panic!("{cause}"),
        }
    }

    fn results(&self, response: &[u8]) -> Result<Vec<Vec<f64>>, crate::DecryptError> {
        self.rq.decrypt(&self.secret, &self.rq.verify(&self.request, response).unwrap())
    }
}
