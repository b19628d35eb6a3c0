//! The commands of a client and of a verifier, which need no source.

use std::path::Path;
use std::time::Instant;

use vhec::files::{self, Outputs};
use vhec::{
    Audited, Cache, CircuitKey, Error, InferenceKey, Key, Kind, Ledger, Request, Response, Result,
    Rows, SampledResponse, SecretKey, Stored, Tokenizer, TokenizerSearch, Trust, counted,
};

use crate::progress::Progress;
use crate::report::Report;
use crate::results::{Results, ResultsFile};
use crate::{answers, args, audit};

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

pub fn request(args: &args::Ask, report: &mut Report) -> Result<()> {
    let progress = Progress::start("reading");
    let key = InferenceKey::read(&args.key)?;
    let mut files = Outputs::new(args.asked.input.iter().chain(&args.tokenizer).chain([&args.key]));
    let slot = files.reserve(&args.out)?;
    let plain = args.asked.parse(key.signature(), args.asked.read()?, report)?;
    let find = || find_tokenizer(&key, &args.key, args.tokenizer.as_deref(), &progress);
    let tokenizer = if plain.has_text() { find()? } else { None };
    let request = key.request(plain.into_task(key.tokens(), tokenizer.as_ref())?)?;
    files.fill(slot, &request.parts())?;
    files.commit()?;
    report.used_key(&key);
    report.wrote("request_bytes", &args.out, request.size());
    Ok(())
}

enum Verdict {
    Proved { proof_bytes: u64 },
    Sampled(Audited),
}

/// The time reported covers reading all three files, since every verifier has to.
pub fn verify(args: &args::Verify, report: &mut Report) -> Result<()> {
    let (progress, start) = (Progress::start("verifying"), Instant::now());
    let key = Key::read(&args.files.key)?;
    let key = match key {
        Key::Inference(key) => *key,
        Key::Encrypted(_) if args.sampled.samples.is_some() => return Err(audit::always_whole()),
        Key::Encrypted(_) if args.out.is_some() => {
            return Err(Error::refused("the results are encrypted, so `verify` cannot write them")
                .with_help("the client gets them with `vhec decrypt --out FILE`"));
        }
        Key::Encrypted(key) => {
            args.trust.map_or(Ok(()), |digest| key.check_digest(digest))?;
            let (request, response) = read_answered(&args.files)?;
            let verified = key.verify(&request, &response)?;
            report.spent("verify", start.elapsed());
            report.verified(&*key, verified.rows, verified.proof_bytes);
            return Ok(());
        }
    };
    let mut files = Outputs::new(args.files.paths().into_iter().chain(&args.tokenizer));
    let file = ResultsFile::reserve("--out", args.out.as_deref(), &mut files)?;
    let cache = Cache::default();
    let trust = args.trust.map_or(Trust::Own(&cache), Trust::Digest);
    let (request, response) = (read_answered_request(&args.files.input)?, &args.files.response);
    let (answers, verdict) = match args.sampled.samples {
        None => {
            let accepted = key.verify(&request, &Response::read(response)?, trust)?;
            (accepted.answers, Verdict::Proved { proof_bytes: accepted.proof_bytes })
        }
        Some(samples) => {
            let (response, demand) =
                (SampledResponse::read(response)?, (samples, args.sampled.products));
            let audited =
                key.verify_sample(&request, &response, demand, &Ledger::of_user()?, trust)?;
            (audited.answers.clone(), Verdict::Sampled(audited))
        }
    };
    report.spent("verify", start.elapsed());

    // The proof is about ids, so it holds with no tokenizer.
    let tokenizer =
        match find_tokenizer(&key, &args.files.key, args.tokenizer.as_deref(), &progress) {
            Err(error) if args.tokenizer.is_none() => {
                report
                    .notes
                    .push(format!("{error}; showing ids. For text, add `--tokenizer FILE`"));
                None
            }
            found => found?,
        };
    let count = answers.count();
    answers::deliver(key.signature(), answers, tokenizer.as_ref(), &file, &mut files, report)?;
    report.line("");
    match verdict {
        Verdict::Proved { proof_bytes } => report.verified(&key, count, proof_bytes),
        Verdict::Sampled(audited) => audit::verdict(&key, &audited, report),
    }
    files.commit()
}

pub fn decrypt(args: &args::Decrypt, report: &mut Report) -> Result<()> {
    let (_progress, start) = (Progress::start("verifying"), Instant::now());
    let mut files = Outputs::new(args.files.paths().into_iter().chain([&args.secret]));
    let file = ResultsFile::reserve("--out", args.out.as_deref(), &mut files)?;
    let (key, secret) = (CircuitKey::read(&args.files.key)?, SecretKey::read(&args.secret)?);
    let (request, response) = read_answered(&args.files)?;
    let verified = key.verify(&request, &response)?;
    report.spent("verify", start.elapsed());
    let values = report.timed("decrypt", || key.decrypt(&secret, &verified))?;
    Results::decrypted(&key, values).deliver(&file, &mut files, report)?;
    report.verified(&key, verified.rows, verified.proof_bytes);
    files.commit()
}

/// The key's tokenizer, if it has one.
fn find_tokenizer(
    key: &InferenceKey,
    key_path: &Path,
    path: Option<&Path>,
    progress: &Progress,
) -> Result<Option<Tokenizer>> {
    let Some(name) = key.tokens().and_then(|terms| terms.tokenizer.as_ref()) else {
        return Ok(None);
    };
    let search =
        TokenizerSearch { path, nearby: key_path.parent(), download: Some(&progress.bar()) };
    name.find(search, &Cache::default())?.ok_or_else(|| name.missing()).map(Some)
}

fn read_answered(files: &args::Answered) -> Result<(Request, Response)> {
    Ok((read_answered_request(&files.input)?, Response::read(&files.response)?))
}

/// A request that has been changed is another request, so no response answers it.
fn read_answered_request(path: &Path) -> Result<Request> {
    let bytes = files::read(path)?;
    let is_request = Kind::of(&bytes) == Some(Kind::Request);
    let request = Request::from_bytes(bytes).map_err(|error| error.at(path.display()));
    request.map_err(|error| if is_request { error.into_rejection() } else { error })
}
