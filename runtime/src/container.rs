//! The wrapper of every stored file: `magic ‖ version ‖ checksum ‖ label ‖ body`.
//!
//! The checksum is the Blake3 hash of label and body. It tells a damaged file from a false one, and
//! names a request. It authenticates nothing: anyone can recompute it.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroize;

use crate::{Error, Result};

/// A Blake3 hash.
pub type Digest = [u8; 32];

pub(crate) const MAGIC_BYTES: usize = 8;
const VERSION: u32 = 1;
const CHECKSUM_START: usize = MAGIC_BYTES + size_of::<u32>();
const LABEL_START: usize = CHECKSUM_START + size_of::<Digest>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    CircuitKey,
    SecretKey,
    Request,
    Response,
    Manifest,
    Challenge,
    SampledResponse,
}

impl Kind {
    /// The kind of file that starts with these bytes.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        [Self::CircuitKey, Self::SecretKey, Self::Request, Self::Response]
            .into_iter()
            .chain([Self::Manifest, Self::Challenge, Self::SampledResponse])
            .find(|kind| bytes.starts_with(kind.magic()))
    }

    /// The first byte is not text, so no file of rows starts this way.
    fn magic(self) -> &'static [u8; MAGIC_BYTES] {
        match self {
            Self::CircuitKey => b"\x89vhe.key",
            Self::SecretKey => b"\x89vhe.sec",
            Self::Request => b"\x89vhe.req",
            Self::Response => b"\x89vhe.res",
            Self::Manifest => b"\x89vhe.man",
            Self::Challenge => b"\x89vhe.cha",
            Self::SampledResponse => b"\x89vhe.sam",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CircuitKey => "a circuit key",
            Self::SecretKey => "a secret key",
            Self::Request => "a request",
            Self::Response => "a response",
            Self::Manifest => "a manifest",
            Self::Challenge => "a challenge",
            Self::SampledResponse => "a sampled response",
        })
    }
}

/// What a kind of file says about its body.
pub(crate) trait Label: Serialize + DeserializeOwned {
    const KIND: Kind;
}

/// A file's bytes. The body is megabytes long, so it stays in the buffer that it came in.
pub(crate) struct Container<L> {
    pub label: L,
    pub checksum: Digest,
    head: Vec<u8>,
    buffer: Vec<u8>,
    body_start: usize,
}

impl<L: Label> Container<L> {
    pub fn seal(label: L, body: Vec<u8>) -> Self {
        let encoded = encode(&label);
        let checksum = checksum(&[&encoded, &body]);
        let head = [&L::KIND.magic()[..], &VERSION.to_le_bytes(), &checksum, &encoded].concat();
        Self { label, checksum, head, buffer: body, body_start: 0 }
    }

    pub fn open(mut buffer: Vec<u8>) -> Result<Self> {
        match Self::read_head(&buffer) {
            Ok((label, checksum, body_start)) => Ok(Self {
                label,
                checksum,
                head: buffer[..body_start].to_vec(),
                buffer,
                body_start,
            }),
            Err(error) => {
                wipe_if_secret(&mut buffer);
                Err(error)
            }
        }
    }

    fn read_head(bytes: &[u8]) -> Result<(L, Digest, usize)> {
        let wanted = L::KIND;
        match Kind::of(bytes) {
            Some(kind) if kind == wanted => {}
            Some(kind) => return Err(Error::refused(format!("this is {kind}, not {wanted}"))),
            None => return Err(Error::refused(format!("this is not {wanted} written by vhec"))),
        }
        let damaged = || {
            Error::refused("the file is damaged: it was changed, cut short or extended")
                .with_help("get a fresh copy from whoever made it")
        };
        let (head, content) = bytes.split_at_checked(LABEL_START).ok_or_else(damaged)?;
        let version = u32::from_le_bytes(std::array::from_fn(|i| head[MAGIC_BYTES + i]));
        if version != VERSION {
            let age = if version > VERSION { "a newer" } else { "an older" };
            return Err(Error::refused(format!(
                "the file has {age} format, version {version}, and this vhec reads version {VERSION}"
            ))
            .with_help("use the same release of vhec for every role"));
        }
        let checksum = checksum(&[content]);
        if checksum != head[CHECKSUM_START..] {
            return Err(damaged());
        }
        let (label, body) = postcard::take_from_bytes(content).map_err(|_| damaged())?;
        // Postcard reads padded integers too. One value must have one file.
        if encode(&label) != content[..content.len() - body.len()] {
            return Err(damaged());
        }
        Ok((label, checksum, bytes.len() - body.len()))
    }
}

impl<L> Container<L> {
    pub fn body(&self) -> &[u8] {
        &self.buffer[self.body_start..]
    }

    /// The file, in pieces to be written in order.
    pub fn parts(&self) -> [&[u8]; 2] {
        [&self.head, self.body()]
    }
}

impl<L> Drop for Container<L> {
    fn drop(&mut self) {
        if Kind::of(&self.head) == Some(Kind::SecretKey) {
            self.buffer.zeroize();
        }
    }
}

fn wipe_if_secret(bytes: &mut Vec<u8>) {
    if Kind::of(bytes) == Some(Kind::SecretKey) {
        bytes.zeroize();
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data with known lengths always encodes")
}

pub(crate) fn checksum(parts: &[&[u8]]) -> Digest {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part);
    }
    let digest = hasher.finalize().into();
    hasher.zeroize();
    digest
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Label for u32 {
        const KIND: Kind = Kind::Response;
    }

    fn file() -> Vec<u8> {
        Container::seal(7_u32, b"body".to_vec()).parts().concat()
    }

    fn refusal(bytes: Vec<u8>) -> String {
        Container::<u32>::open(bytes).err().expect("a refusal").to_string()
    }

    #[test]
    fn a_sealed_file_opens_to_the_same_bytes() {
        let opened = Container::<u32>::open(file()).unwrap();
        assert_eq!((opened.label, opened.body()), (7, &b"body"[..]));
        assert_eq!(opened.parts().concat(), file());
    }

    #[test]
    fn every_changed_bit_and_every_other_length_is_refused() {
        for bit in 0..file().len() * 8 {
            let mut changed = file();
            changed[bit / 8] ^= 1 << (bit % 8);
            refusal(changed);
        }
        for length in 0..file().len() {
            refusal(file()[..length].to_vec());
        }
        assert!(refusal([file(), vec![0]].concat()).contains("damaged"));
    }

    #[test]
    fn a_padded_label_is_refused() {
        let content = b"\x87\x00body";
        let padded = [&file()[..CHECKSUM_START], &checksum(&[content]), content].concat();
        assert!(refusal(padded).contains("damaged"));
    }

    #[test]
    fn another_kind_and_a_newer_version_are_named() {
        let request = [&Kind::Request.magic()[..], &file()[MAGIC_BYTES..]].concat();
        assert_eq!(refusal(request), "this is a request, not a response");
        let mut newer = file();
        newer[MAGIC_BYTES] = 2;
        assert!(refusal(newer).contains("newer format, version 2"));
    }
}
