//! What a set of vector instructions must offer.

use bytemuck::{Pod, bytes_of, must_cast_slice_mut};

pub(crate) const CACHE_LINE: usize = 64;
pub(crate) const MOST_LANES: usize = 16;

/// A value exists only on a processor that has the instructions, which is why its methods are safe.
/// They are quick only within [`run`](Self::run), so all that lies between must be inlined.
pub(crate) trait Simd: Copy + Send + Sync + 'static {
    /// `LANES` floats.
    type F: Pod + Send + Sync;
    /// `LANES` words of 32 bits.
    type I: Pod + Send + Sync;
    const LANES: usize;
    const REGISTERS: usize;
    /// Whether `dot_bytes` keeps two sums of 16 bits in a lane, one for the first two bytes and one
    /// for the others.
    const HAS_NARROW_SUMS: bool = false;
    /// Whether `dot_bytes` takes its weights as unsigned.
    const HAS_UNSIGNED_WEIGHTS: bool = true;
    /// Whether `dot_pairs` is quicker than multiplying floats.
    const HAS_QUICK_PAIRS: bool = true;

    /// Whether bytes are multiplied by `dot_matrices`, which does the work of two `dot_bytes` in each
    /// instruction. Its weights, activations and sums are arranged in pairs.
    const HAS_MATRIX_PRODUCTS: bool = false;

    /// Calls `work`, compiled for these instructions, in a function of its own.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::F;
    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    fn div(self, a: Self::F, b: Self::F) -> Self::F;
    /// `a × b + c`, rounded once.
    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F;
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    fn sqrt(self, a: Self::F) -> Self::F;
    /// `value`, or zero where `test` is below `limit`.
    fn zero_below(self, value: Self::F, test: Self::F, limit: Self::F) -> Self::F;

    fn word(self, value: u32) -> Self::I;
    fn and(self, a: Self::I, b: Self::I) -> Self::I;
    fn or(self, a: Self::I, b: Self::I) -> Self::I;
    fn xor(self, a: Self::I, b: Self::I) -> Self::I;
    fn shift_left(self, a: Self::I, bits: u32) -> Self::I;
    /// Fills with zeros.
    fn shift_right(self, a: Self::I, bits: u32) -> Self::I;
    fn add_words(self, a: Self::I, b: Self::I) -> Self::I;
    /// As unsigned numbers.
    fn max_words(self, a: Self::I, b: Self::I) -> Self::I;
    fn mul_words(self, a: Self::I, b: Self::I) -> Self::I;
    /// The table's entry for each byte of `indexes`, which are below 16.
    fn look_up(self, table: &[u8; 16], indexes: Self::I) -> Self::I;

    fn to_floats(self, signed: Self::I) -> Self::F;
    fn round(self, a: Self::F) -> Self::I;
    /// The 16-bit float in the low half of each word.
    fn low_halves(self, a: Self::I) -> Self::F;
    /// The first `LANES` of these 16-bit floats.
    fn halves(self, halves: &[u16; MOST_LANES]) -> Self::F;
    /// The first `LANES` of these bytes, as signed words.
    fn signed_bytes(self, bytes: &[u8; MOST_LANES]) -> Self::I;

    /// Adds each lane's four products of a weight and a signed byte to its sum.
    fn dot_bytes(self, sums: Self::I, weights: Self::I, bytes: Self::I) -> Self::I;
    /// Adds each lane's two products of signed 16-bit numbers to its sum.
    fn dot_pairs(self, sums: Self::I, weights: Self::I, pairs: Self::I) -> Self::I;
    /// The same products, added to nothing.
    #[inline(always)]
    fn mul_pairs(self, weights: Self::I, pairs: Self::I) -> Self::I {
        self.dot_pairs(self.word(0), weights, pairs)
    }

    /// Arranges two neighbouring words of weights for `dot_matrices`.
    #[inline(always)]
    fn pair_words(self, words: [Self::I; 2]) -> [Self::I; 2] {
        words
    }
    /// Arranges two tokens' sums for `dot_matrices`, or back.
    #[inline(always)]
    fn pair_sums(self, sums: [Self::I; 2]) -> [Self::I; 2] {
        sums
    }
    /// `dot_bytes` for two words of each of two tokens.
    #[inline(always)]
    fn dot_matrices(
        self,
        mut sums: [Self::I; 2],
        weights: [Self::I; 2],
        tokens: [[u32; 2]; 2],
    ) -> [Self::I; 2] {
        for (sum, words) in sums.iter_mut().zip(tokens) {
            for (weights, word) in weights.into_iter().zip(words) {
                *sum = self.dot_bytes(*sum, weights, self.word(word));
            }
        }
        sums
    }

    /// Transposes the first `LANES` vectors.
    fn transpose(self, square: &mut [Self::I; MOST_LANES]);

    /// Prefetches a cache line, which may be at any address, into the first-level cache.
    fn prefetch_l1(self, address: *const u8);
    /// The same for the second-level cache.
    fn prefetch_l2(self, address: *const u8);

    #[inline(always)]
    fn bits(self, floats: Self::F) -> Self::I {
        self.load(bytes_of(&floats))
    }

    #[inline(always)]
    fn floats(self, bits: Self::I) -> Self::F {
        self.load(bytes_of(&bits))
    }

    /// The vector that `bytes` start with.
    #[inline(always)]
    fn load<V: Pod>(self, bytes: &[u8]) -> V {
        bytemuck::pod_read_unaligned(&bytes[..size_of::<V>()])
    }

    /// Copies as much of `vectors` as `numbers` has room for.
    #[inline(always)]
    fn store<V: Pod, T: Pod>(self, vectors: V, numbers: &mut [T]) {
        let to = must_cast_slice_mut(numbers);
        match to.get_mut(..size_of::<V>()) {
            Some(whole) => whole.copy_from_slice(bytes_of(&vectors)),
            None => store_part([vectors], to),
        }
    }
}

/// A function of its own, or the compiler would merge both cases into one copy of variable length.
#[cold]
#[inline(never)]
fn store_part<V: Pod>(vectors: [V; 1], to: &mut [u8]) {
    to.copy_from_slice(&bytes_of(&vectors)[..to.len()]);
}

/// Defines methods of [`Simd`] that are each an expression of intrinsics.
macro_rules! instructions {
    ($($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) $(-> $result)? {
            // SAFETY: `self` proves that the processor has the instructions. They touch no memory
            // but what a reference covers, and a prefetch cannot fault at any address.
            unsafe { $body }
        }
    )*};
}
pub(super) use instructions;
