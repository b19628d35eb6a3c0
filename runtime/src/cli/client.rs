//! The commands of a client and of a verifier, which need no source.

use std::path::Path;
use std::time::Instant;

use bytesize::ByteSize;
use vhec::files::{self, Outputs};
use vhec::{
    CircuitKey, Kind, Request, Response, Result, Rows, SecretKey, Stored, Verified, counted,
};

use crate::args;
use crate::progress::Progress;
use crate::report::Report;
use crate::results::{Results, ResultsFile};

pub fn keygen(args: &args::Keys, report: &mut Report) -> Result<()> {
    let key = CircuitKey::read(&args.key)?;
    report.timed("keygen", || key.keygen())?.write(&args.secret)?;
    report.used_key(&key);
    report.line(format_args!("Wrote {}. Keep it private.", args.secret.display()));
    Ok(())
}

pub fn encrypt(args: &args::Encrypt, report: &mut Report) -> Result<()> {
    let _progress = Progress::start("encrypting");
    let (key, secret) = (CircuitKey::read(&args.keys.key)?, SecretKey::read(&args.keys.secret)?);
    let mut files = Outputs::new([&args.keys.key, &args.keys.secret, &args.input]);
    let slot = files.reserve(&args.out)?;
    let rows = Rows::read(key.signature(), &args.input)?;
    let request = report.timed("encrypt", || key.encrypt(&secret, &rows))?;
    files.fill(slot, &request.parts())?;
    files.commit()?;
    report.used_key(&key);
    report.read_rows(&rows, &args.input);
    report.line(format_args!("Encrypted {}", counted(rows.count(), "row")));
    report.wrote("request_bytes", &args.out, request.size());
    Ok(())
}

pub fn verify(args: &args::Verify, report: &mut Report) -> Result<()> {
    with_verified(args, report, |_, _, _| Ok(()))
}

pub fn decrypt(args: &args::Decrypt, report: &mut Report) -> Result<()> {
    let args::Verify { response, key, input } = &args.verify;
    let mut files = Outputs::new([response, key, input, &args.secret]);
    let file = ResultsFile::reserve("--out", args.out.as_deref(), &mut files)?;
    let secret = SecretKey::read(&args.secret)?;
    with_verified(&args.verify, report, |key, verified, report| {
        let values = report.timed("decrypt", || key.decrypt(&secret, verified))?;
        Results::decrypted(key, values).deliver(&file, &mut files, report)
    })?;
    files.commit()
}

/// The time reported covers reading all three files, since every verifier has to.
fn with_verified(
    args: &args::Verify,
    report: &mut Report,
    then: impl FnOnce(&CircuitKey, &Verified, &mut Report) -> Result<()>,
) -> Result<()> {
    let (_progress, start) = (Progress::start("verifying"), Instant::now());
    let key = CircuitKey::read(&args.key)?;
    let request = read_answered_request(&args.input)?;
    let response = Response::read(&args.response)?;
    let verified = key.verify(&request, &response)?;
    report.spent("verify", start.elapsed());
    then(&key, &verified, report)?;
    report_verified(&key, &verified, report);
    Ok(())
}

/// A request that has been changed is another request, so no response answers it.
fn read_answered_request(path: &Path) -> Result<Request> {
    let bytes = files::read(path)?;
    let is_request = Kind::of(&bytes) == Some(Kind::Request);
    let request = Request::from_bytes(bytes).map_err(|error| error.at(path.display()));
    request.map_err(|error| if is_request { error.into_rejection() } else { error })
}

pub fn report_verified(key: &CircuitKey, verified: &Verified, report: &mut Report) {
    let bits = report.used_key(key);
    report.field("verified", true);
    report.field("rows", verified.rows);
    report.field("proof_bytes", verified.proof_bytes);
    report.line(format_args!(
        "Verified: `{}` on {}, with a proof of {} at {bits}-bit security",
        key.signature().name.escape_debug(),
        counted(verified.rows, "row"),
        ByteSize(verified.proof_bytes),
    ));
}
