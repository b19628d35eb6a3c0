//! Chooses the instruction set at run time.
//!
//! A kernel is written once, generic over [`Simd`], and marked `#[inline(always)]`;
//! [`vectorized!`](crate::vectorized) compiles it for each instruction set. A closure inside a
//! kernel is compiled for none unless it is inlined, so kernels use plain loops.

use std::sync::LazyLock;

use fearless_simd::{Fallback, Level};

/// An instruction set that this processor has.
pub trait Simd: fearless_simd::Simd {
    /// Runs a piece of a kernel. See [`outlined!`](crate::outlined).
    #[inline(always)]
    fn piece<R>(self, run: impl FnOnce() -> R) -> R {
        run()
    }

    #[inline(always)]
    fn kernel<R>(self, run: impl FnOnce() -> R) -> R {
        self.vectorize(run)
    }

    /// Asks for the cache line of `values[index]`, which may lie out of bounds: nothing is read.
    #[inline(always)]
    fn prefetch<T>(self, _values: &[T], _index: usize) {}
}

#[cfg(target_arch = "x86_64")]
macro_rules! prefetch_on {
    ($set:tt) => {
        #[inline(always)]
        fn prefetch<T>(self, values: &[T], index: usize) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            fearless_simd::kernel!(
                #[inline(always)]
                fn hint(_simd: $set, address: *const i8) {
                    _mm_prefetch::<_MM_HINT_T0>(address)
                }
            );
            hint(self, values.as_ptr().wrapping_add(index).cast())
        }
    };
}

#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx512 {
    prefetch_on!(Avx512);
}
#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx2 {
    prefetch_on!(Avx2);
}
#[cfg(target_arch = "aarch64")]
impl Simd for fearless_simd::Neon {}

impl Simd for Fallback {
    #[inline(never)]
    fn piece<R>(self, run: impl FnOnce() -> R) -> R {
        run()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable(Fallback),
}

impl InstructionSet {
    /// What this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Self::Neon),
            Some(Self::Portable(Fallback::new())),
        ];
        candidates.into_iter().flatten().collect()
    }

    /// The one that `VHE_SIMD` names if it is available, and otherwise the fastest.
    #[inline]
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<InstructionSet> = LazyLock::new(|| {
            let (available, wish) = (InstructionSet::available(), std::env::var("VHE_SIMD"));
            let named = |set: &&InstructionSet| {
                wish.as_ref().is_ok_and(|name| name.eq_ignore_ascii_case(set.name()))
            };
            *available.iter().find(named).unwrap_or(&available[0])
        });
        *CHOSEN
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable(_) => "portable",
        }
    }
}

/// The name of the instruction set in use.
pub fn name() -> &'static str {
    InstructionSet::chosen().name()
}

/// Runs a kernel on the chosen instruction set, or on a given one: `vectorized!(on set, |simd| …)`.
#[macro_export]
macro_rules! vectorized {
    (|$simd:ident| $kernel:expr) => {
        $crate::vectorized!(on $crate::simd::InstructionSet::chosen(), |$simd| $kernel)
    };
    (on $set:expr, |$simd:ident| $kernel:expr) => {
        match $set {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::InstructionSet::Avx512($simd) => $crate::vectorized!(@ $simd, $kernel),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::InstructionSet::Avx2($simd) => $crate::vectorized!(@ $simd, $kernel),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::InstructionSet::Neon($simd) => $crate::vectorized!(@ $simd, $kernel),
            $crate::simd::InstructionSet::Portable($simd) => $crate::vectorized!(@ $simd, $kernel),
        }
    };
    (@ $simd:ident, $kernel:expr) => {
        $crate::simd::Simd::kernel($simd, #[inline(always)] || $kernel)
    };
}

/// Inlines an operation on vectors, except in portable code. There it takes thousands of
/// instructions to spell out, and copying them into every kernel would multiply the build time.
#[macro_export]
macro_rules! outlined {
    ($simd:expr, $operation:expr) => {
        $crate::simd::Simd::piece(
            $simd,
            #[inline(always)]
            || $operation,
        )
    };
}
