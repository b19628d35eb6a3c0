//! What a circuit with no secret input gives before any setup: its row program, its tokenizer and
//! calibration, and its exact meaning on prompts.

use std::path::Path;

use vhec_compiler::quantise::{Archive, Calibration, InMemory, Quantised, Scale, quantise};
use vhec_compiler::rowwise::{self, Lowered, Parameters};

use super::generate::Generator;
use super::{Generation, TokenTerms, Watch};
use crate::prompts::{self, place};
use crate::{Circuit, Draft, Error, Progress, Prompts, Result, Rows, Tokenizer, files, memory};

impl Circuit {
    pub fn lower(&self) -> Result<Lowered> {
        if self.signature().is_encrypted() {
            return Err(Error::refused("the circuit has a secret input, so it has no row program")
                .with_help("only circuits whose inputs are all public are quantised"));
        }
        Ok(rowwise::lower(self.program())?)
    }

    /// Finds what setup would refuse in the source, short of calibrating.
    pub fn check_public(&self, progress: Progress) -> Result<()> {
        if self.signature().calibrated {
            self.lower()?;
            self.calibration(progress).map(drop)
        } else {
            // Nothing goes to the cache, so this holds up to two integer matrices for each.
            let lowered = self.lower()?;
            let integers = (2 * size_of::<i16>() * lowered.program.weights()) as u64;
            memory::require(self.setup_memory(&lowered) + integers, "checking this circuit")?;
            self.quantise(None, &InMemory, progress).map(drop)
        }
    }

    /// For a circuit over tokens, the first `tokenizer.json` that lies beside any of its weights.
    pub fn tokenizer(&self, progress: Progress) -> Result<Option<&Tokenizer>> {
        if self.tokenizer.get().is_none() && self.signature().tokens.is_some() {
            let found = self.homes.iter().find_map(|home| home.tokenizer(progress).transpose());
            let _ = self.tokenizer.set(found.transpose()?);
        }
        Ok(self.tokenizer.get().and_then(Option::as_ref))
    }

    /// `None` for a circuit on reals.
    pub fn token_terms(&self, progress: Progress) -> Result<Option<TokenTerms>> {
        let Some(tokens) = &self.signature().tokens else { return Ok(None) };
        let mut stop = self.homes.first().map_or(Ok(Vec::new()), |home| home.stop_ids(progress))?;
        stop.retain(|&id| (id as usize) < tokens.vocabulary);
        Ok(Some(TokenTerms {
            capacity: tokens.capacity,
            vocabulary: tokens.vocabulary,
            tokenizer: self.tokenizer(progress)?.map(|tokenizer| tokenizer.name().clone()),
            chat: self.homes.first().map_or(Ok(None), |home| home.chat_template(progress))?,
            stop,
        }))
    }

    /// The exact continuations, in f64. `prompts` come from [`Circuit::token_terms`].
    pub fn generate(
        &self,
        prompts: &Prompts,
        watch: Option<Watch>,
        progress: Progress,
    ) -> Result<Vec<Generation>> {
        let lowered = self.lower()?;
        let (program, parameters) = (&lowered.program, &self.parameters(&lowered)?);
        let (scale, watch) = (Scale::IDENTITY, watch.map(|watch| watch as Watch));
        Ok(Generator { program, parameters, scale, watch }.all(prompts, progress))
    }

    pub(super) fn quantise(
        &self,
        calibration: Option<&Calibration>,
        archive: &dyn Archive,
        progress: Progress,
    ) -> Result<Quantised> {
        let lowered = self.lower()?;
        memory::require(self.setup_memory(&lowered), "setting up this model")?;
        let (program, parameters) = (&lowered.program, &self.parameters(&lowered)?);
        let (spans, signature) = (&lowered.spans, self.signature());
        Ok(quantise(program, parameters, spans, signature, calibration, archive, progress)?)
    }

    /// The real weights: in memory if they fit beside the integer ones, and otherwise streamed.
    pub(super) fn parameters(&self, lowered: &Lowered) -> Result<Parameters<f64>> {
        // Reading takes the stored bytes and their copy at once.
        const WEIGHT_BYTES: u64 = 10;
        let resident = self.setup_memory(lowered) + WEIGHT_BYTES * lowered.program.weights() as u64;
        let fits = memory::holds(resident);
        Ok(if fits { lowered.parameters() } else { lowered.streamed_parameters() }?)
    }

    /// The contents of the file that `calibrated "…"` names.
    pub(super) fn calibration(&self, progress: Progress) -> Result<Option<Calibration>> {
        let Some(path) = &self.calibration_file else { return Ok(None) };
        let read = || {
            let Some(terms) = self.token_terms(progress)? else {
                let rows = Rows::read(self.signature(), path)?;
                return Ok(Calibration::Rows(rows.table(0..rows.count())));
            };
            let tokenizer = self.tokenizer(progress)?;
            let sequence = |(index, draft): (usize, Draft)| {
                let ids = draft.into_ids(&terms, tokenizer);
                let ids = ids.and_then(|ids| terms.check_ids(&ids, "token id").map(|()| ids));
                ids.map_err(|error| error.at(place(index)).at(path.display()))
            };
            let sequences = self.calibration_text(path)?.into_iter().enumerate().map(sequence);
            sequences.collect::<Result<_>>().map(Calibration::Tokens)
        };
        read().map(Some).map_err(|error| error.at("cannot calibrate"))
    }

    fn calibration_text(&self, path: &Path) -> Result<Vec<Draft>> {
        let bytes = files::read(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt")) {
            let text = prompts::decode(&bytes).map_err(|error| error.at(path.display()))?;
            return Ok(vec![Draft::text(&text)]);
        }
        Draft::parse(self.signature(), &bytes, path)
    }
}
