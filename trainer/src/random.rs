//! Random numbers that are the same on every platform and any number of threads.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// One of a seed's independent streams. Work that runs in parallel takes a stream for each part.
pub(crate) fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(number);
    random
}
