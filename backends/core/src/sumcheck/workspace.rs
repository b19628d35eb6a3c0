//! Memory that one sumcheck after another reuses, since fresh pages cost more than a round does.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

#[derive(Default)]
pub struct Workspace(Vec<CacheLine>);

impl Workspace {
    /// Room for `count` blocks, with arbitrary contents.
    pub fn blocks<B: Pod>(&mut self, count: usize) -> &mut [B] {
        let bytes = count * size_of::<B>();
        let lines = bytes.div_ceil(size_of::<CacheLine>());
        if self.0.len() < lines {
            self.0 = Vec::new();
            self.0 = bytemuck::zeroed_vec(lines);
        }
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.0)[..bytes])
    }
}
