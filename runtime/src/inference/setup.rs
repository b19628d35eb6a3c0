//! From a circuit to its prover. Each costly step is cached under a hash of all that it reads.

use std::path::Path;

use vhec_compiler::quantise::{self, Calibration};

use super::forecast::commitment_memory;
use super::key::Terms;
use super::matrices::Steps;
use super::{InferenceKey, Model, Prover};
use crate::cache::Shelf;
use crate::container::encode;
use crate::key::foreign_request;
use crate::{Cache, Circuit, Digest, Error, KeyFile, Progress, Request, Result, Scheme};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub cache: &'a Cache,
    /// A snarkjs ceremony file, or a saved reference string. With none, the setup is local.
    pub ptau: Option<&'a Path>,
    pub progress: Progress<'a>,
}

impl<'a> Setup<'a> {
    /// Local, and silent.
    pub fn new(cache: &'a Cache) -> Self {
        Self { cache, ptau: None, progress: &|_, _| {} }
    }
}

impl Circuit {
    /// The quantised model. The same circuit gives the same one on every machine.
    pub fn model(&self, cache: &Cache, progress: Progress) -> Result<Model> {
        let calibration = self.calibration(progress)?;
        let samples = calibration.as_ref().map(|calibration| match calibration {
            Calibration::Rows(rows) => encode(&rows.values),
            Calibration::Tokens(sequences) => encode(sequences),
        });
        progress("hashing the weights", 0.0);
        let name = Cache::name(&(quantise::VERSION, self.digest_in(cache), samples));
        let load = || -> Result<Option<Model>> {
            let entry = cache.get_or_make(Shelf::Models, &name, |write| {
                let steps = Steps::new(cache, name);
                let model = self.quantise(calibration.as_ref(), &steps, progress);
                let places = steps.finish()?;
                write(&Model::encode(&model?, &places))
            })?;
            Ok(Model::read(&entry, cache))
        };
        if let Some(model) = load()? {
            return Ok(model);
        }
        // This resumes too, and makes only what was lost.
        cache.forget(Shelf::Models, &name);
        load()?.ok_or_else(|| {
            Error::refused("the cached model was written by another build of vhec")
                .with_help("delete the cache folder, or set VHE_CACHE to another")
        })
    }

    /// The owner's setup. If its trapdoor was drawn here, [`super::Trust::Own`] accepts its key.
    pub fn prover(&self, setup: Setup) -> Result<Prover> {
        let prover = self.prover_with(setup, None)?;
        if let Scheme::Bn254 { reference } = prover.key().scheme()
            && setup.drew(prover.reference.variables(), reference)
        {
            setup.cache.put(Shelf::OwnKeys, &prover.key().digest(), &[])?;
        }
        if let Some(tokenizer) = self.tokenizer(setup.progress)? {
            setup.cache.put(Shelf::Tokenizers, &tokenizer.digest(), tokenizer.bytes())?;
        }
        Ok(prover)
    }

    /// The prover of the key that `request` was made with, if that is a key of this circuit.
    pub fn prover_for(&self, request: &Request, setup: Setup) -> Result<Prover> {
        let Scheme::Bn254 { reference } = request.scheme() else { return Err(foreign_request()) };
        let prover = self.prover_with(setup, Some(reference))?;
        prover.key().check_request(request).map_err(|_| foreign_request())?;
        Ok(prover)
    }

    fn prover_with(&self, setup: Setup, reference: Option<Digest>) -> Result<Prover> {
        let Setup { cache, progress, .. } = setup;
        let tokens = self.token_terms(progress)?;
        let model = self.model(cache, progress)?;
        let variables = vhec_bn254::Key::block_variables(model.program());
        model.make_room(commitment_memory(variables), "committing to the weights")?;
        let (reference, reference_digest) = setup.reference(variables, reference)?;
        if reference.variables() != variables {
            return Err(foreign_request());
        }
        let name = Cache::name(&(vhec_bn254::VERSION, model.digest(), reference_digest));
        let commitments = cache.get_or_make(Shelf::Commitments, &name, |write| {
            let program = model.program().clone();
            // A batch that cannot be kept is made all the same.
            let keep = |batch: usize, make: &dyn Fn() -> Vec<u8>| {
                let step = Cache::name(&(name, batch));
                let kept = cache.get_or_make(Shelf::Steps, &step, |write| write(&make()));
                kept.map_or_else(|_| make(), |entry| entry.to_vec())
            };
            let weights = model.parameters();
            let key = vhec_bn254::Key::resume(program, weights, &reference, &keep, progress);
            write(
                &key.map_err(|cause| Error::refused(format!("cannot set up: {cause}")))?.to_bytes(),
            )
        })?;
        let (codec, error_bounds) = (model.codec().clone(), model.error_bounds.clone());
        let body = InferenceKey::encode_body(&Terms { codec, error_bounds, tokens }, &commitments);
        let scheme = Scheme::Bn254 { reference: reference_digest };
        let file = KeyFile::seal(self.digest(), scheme, self.signature().clone(), body);
        Ok(Prover { key: InferenceKey::open(file)?, model, reference })
    }
}
