//! The client's secret, and what is derived from it for one circuit's key.

use vhec_core::hash::Digest;
use zeroize::Zeroizing;

use super::sampling::Sampler;
use crate::Rq;
use crate::ring::Block;

/// A seed. Each circuit key gets its own ring secret from it, so none is used under two moduli sets.
pub struct SecretKey(Zeroizing<[u8; 32]>);

impl SecretKey {
    pub fn generate() -> Result<Self, getrandom::Error> {
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed)?;
        Ok(Self(seed))
    }

    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(Zeroizing::new(*bytes))
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub(super) fn derive(&self, purpose: &str, from: &[&Digest]) -> Zeroizing<[u8; 32]> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(purpose));
        for part in [self.as_bytes()].iter().chain(from) {
            hasher.update(*part);
        }
        Zeroizing::new(hasher.finalize().into())
    }

    /// The ternary secret `s` in slot form, under each modulus.
    pub(super) fn in_slots(&self, rq: &Rq) -> Zeroizing<Vec<Vec<Block>>> {
        let key = self.derive("vhec rq 1 ring secret", &[&rq.key]);
        let secret = Sampler::new(&key, [0; 3]).ternary(rq.plan.degree());
        Zeroizing::new(rq.rings.iter().map(|ring| ring.to_slots(&secret)).collect())
    }

    /// Marks a request as this client's own, given the hash of the rest of it.
    pub(super) fn tag(&self, key: &Digest, request: &Digest) -> blake3::Hash {
        (*self.derive("vhec rq 1 request tag", &[key, request])).into()
    }
}
