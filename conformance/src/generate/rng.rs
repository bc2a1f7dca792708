//! A seeded random number generator whose sequence does not depend on any dependency's version.

/// The SplitMix64 generator. The field is its state.
pub(crate) struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Returns a number in `0..bound`, or 0 if `bound` is 0.
    pub fn generate_index(&mut self, bound: usize) -> usize {
        (self.next_u64() % bound.max(1) as u64) as usize
    }

    /// Returns true with `probability`, rounded to a whole percentage.
    pub fn generate_bool(&mut self, probability: f64) -> bool {
        (self.generate_index(100) as f64) < (100.0 * probability).round()
    }

    pub fn generate_option<T>(
        &mut self,
        probability: f64,
        generate: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.generate_bool(probability).then(|| generate(self))
    }

    /// Returns a random element of `choices`, which must not be empty.
    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.generate_index(choices.len())].clone()
    }

    /// Returns a vector whose random length is less than `bound`.
    pub fn generate_vec<T>(
        &mut self,
        bound: usize,
        mut generate: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.generate_index(bound)).map(|_| generate(self)).collect()
    }
}
