//! Edits files as a dishonest party would, so that no checksum or label objects.

use crate::harness::Folder;

/// Where a file's checksum lies, and where a response's label has the request's.
pub const CHECKSUM: std::ops::Range<usize> = 12..44;
pub const KEY_DIGEST: std::ops::Range<usize> = 44..76;
pub const ANSWERED: std::ops::Range<usize> = 76..108;

/// Recomputes the checksum, as a dishonest server would, so that only the proof can object.
pub fn resealed(mut file: Vec<u8>) -> Vec<u8> {
    let checksum = blake3::hash(&file[CHECKSUM.end..]);
    file[CHECKSUM].copy_from_slice(checksum.as_bytes());
    file
}

pub fn flipped(file: &[u8], at: usize) -> Vec<u8> {
    let mut file = file.to_vec();
    file[at] ^= 1 << (at % 8);
    file
}

/// Rewrites the response's label to claim the folder's present key and request.
pub fn relabel_response(folder: &Folder) {
    let mut response = folder.read("response.bin");
    response[KEY_DIGEST].copy_from_slice(blake3::hash(&folder.read("circuit.vk")).as_bytes());
    response[ANSWERED].copy_from_slice(&folder.read("request.bin")[CHECKSUM]);
    folder.write("response.bin", resealed(response));
}

/// Rewrites the request's label to claim the folder's present key.
pub fn relabel_request(folder: &Folder) {
    let mut request = folder.read("request.bin");
    request[KEY_DIGEST].copy_from_slice(blake3::hash(&folder.read("circuit.vk")).as_bytes());
    folder.write("request.bin", resealed(request));
}
