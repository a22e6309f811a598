//! Random numbers that are the same on every platform and any number of threads.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// One of a seed's independent streams. Work that runs in parallel takes a stream for each part.
pub fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(number);
    random
}

/// Whether an event is in the random `share` that `key` stands for. It can be asked in any order.
#[inline]
pub(crate) fn picks(key: u64, event: usize, share: f64) -> bool {
    let mix = |x: u64| (x ^ x >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    share >= 1.0 || ((mix(mix(key.wrapping_add(event as u64))) >> 32) as f64) < share * 4294967296.0
}

/// At most `most` of the numbers below `len`: one from each stretch, at a scrambled place in case
/// what they index has a period.
pub(crate) fn spread(len: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
    let count = len.min(most);
    (0..count).map(move |index| {
        let [start, end] = [index, index + 1].map(|at| at * len / count);
        start + (index.wrapping_mul(0x9E37_79B9) >> 16) % (end - start)
    })
}
