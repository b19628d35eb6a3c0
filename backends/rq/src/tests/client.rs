use vhec_compiler::layered::{Gate, Port};

use super::*;
use crate::DecryptError;
use crate::prover::public_tables;
use crate::wire::Request;

#[test]
fn only_the_clients_own_request_is_decrypted() {
    let mut job = Job::network(Schedule::Default, 1);
    let secret = std::mem::replace(&mut job.secret, SecretKey::from_bytes(&[9; 32]));
    assert_eq!(job.results(&job.respond()), Err(DecryptError::ForeignRequest));

    // A changed ciphertext with an honest proof is a chosen-ciphertext attack.
    job.secret = secret;
    job.request[100] ^= 1;
    assert_eq!(job.results(&job.respond()), Err(DecryptError::ForeignRequest));
}

#[test]
fn an_overflow_shows_in_the_canary() {
    let source = "circuit c(secret x: real in -1000..1000) -> real {
        assume x in -1..1;
        x ** 8
    }";
    let job = Job::new(source, Schedule::Default, vec![0.5, -1.0]);
    assert!((job.results(&job.respond()).unwrap()[1][0] - 1.0).abs() < 1e-3);
    let job = Job::new(source, Schedule::Default, vec![0.5, 1000.0]);
    assert_eq!(job.results(&job.respond()), Err(DecryptError::Canary));
}

#[test]
fn no_two_ciphertexts_share_their_mask() {
    let job = Job::network(Schedule::Eager, 4097);
    let another = job.rq.encrypt(&job.secret, &job.rows).unwrap();
    let same_randomness = Job::network(Schedule::Eager, 2).request;
    let mut masks = Vec::new();
    for (bytes, batch) in
        [(&job.request, 0), (&job.request, 1), (&another, 0), (&same_randomness, 0)]
    {
        let request = Request::parse(&job.rq.request, bytes).unwrap();
        for tables in public_tables(&job.rq, &request, batch).unwrap() {
            for (table, shape) in tables.iter().zip(&job.rq.plan.circuit.tables) {
                let is_fresh = match shape.gate {
                    Gate::Public(Port::SwitchingKey { .. }) => batch == 0,
                    _ => true,
                };
                masks.extend(
                    table.row(0).iter().filter(|_| is_fresh).map(|block| block[0].0[0] as i64),
                );
            }
        }
    }
    let count = masks.len();
    assert!(count > 50);
    assert_eq!(std::collections::BTreeSet::from_iter(masks).len(), count);
}

#[test]
fn a_damaged_request_is_named() {
    let job = Job::network(Schedule::Default, 1);
    let cause = |request: &[u8]| job.rq.prove(request, &|_, _| ()).err().unwrap().0;
    let with = |place: std::ops::Range<usize>, byte| {
        let mut request = job.request.clone();
        request[place].fill(byte);
        request
    };
    assert_eq!(cause(&job.request[..50]), "the request is cut short");
    assert!(cause(&job.request[..500]).ends_with("bytes, and this has 500"));
    assert!(cause(&with(0..8, 0)).ends_with("rows, and this has 0"));
    assert!(cause(&with(0..8, 0xff)).starts_with("a request holds 1 to"));
    assert_eq!(cause(&with(40..60, 0xff)), "a ciphertext in the request is damaged");
}
