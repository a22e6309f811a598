//! The vector operations that the kernels are written in, and the choice of an instruction set.

/// The number of bytes in a vector.
pub const BYTES: usize = 64;
/// The number of 32-bit integers in a vector.
pub const INTS: usize = 16;

/// An instruction set. A value of it is proof that the processor has it.
pub trait Isa: Copy {
    /// [`BYTES`] bytes.
    type Bytes: Copy;
    /// [`BYTES`] sums of up to 256 bytes each.
    type Accumulator: Copy;
    /// [`INTS`] 32-bit integers.
    type Ints: Copy;
    /// [`INTS`] pairs of 16-bit integers.
    type Pairs: Copy;

    /// Runs a job in a function that is compiled for this instruction set.
    fn enter<J: Job>(self, job: J) -> J::Output;

    /// Loads bytes.
    fn bytes(self, bytes: &[u8; BYTES]) -> Self::Bytes;
    /// Repeats four equal bytes, which takes fewer instructions than to repeat one.
    fn splat_bytes(self, four: u32) -> Self::Bytes;
    /// Stores bytes.
    fn store_bytes(self, bytes: Self::Bytes) -> [u8; BYTES];
    /// Each byte's entry in a table that has one for it.
    fn look_up(self, table: &[[u8; 16]], index: Self::Bytes) -> Self::Bytes;
    /// Given `[bound, from, to]`: `to` where `state == from` and, as signed bytes, `key >= bound`.
    /// Elsewhere `state`, which is never 255.
    fn advance(self, state: Self::Bytes, key: Self::Bytes, rule: [Self::Bytes; 3]) -> Self::Bytes;

    /// Sums of nothing.
    fn zero_sums(self) -> Self::Accumulator;
    /// Adds a byte to each sum.
    fn accumulate(self, sums: Self::Accumulator, bytes: Self::Bytes) -> Self::Accumulator;
    /// Stores the sums.
    fn store_sums(self, sums: Self::Accumulator) -> [u16; BYTES];

    /// Loads integers.
    fn ints(self, ints: &[i32; INTS]) -> Self::Ints;
    /// Repeats an integer.
    fn splat_int(self, int: i32) -> Self::Ints;
    /// Stores integers.
    fn store_ints(self, ints: Self::Ints) -> [i32; INTS];
    /// Given `[shift, min, max]`: `(x >> shift).clamp(min, max)`.
    fn shift_and_clamp(self, x: Self::Ints, rule: [Self::Ints; 3]) -> Self::Ints;
    /// Given `[low, high, reserved]`: `x` if it is `reserved`, and otherwise `x.clamp(low, high)`.
    fn admit(self, x: Self::Ints, rule: [Self::Ints; 3]) -> Self::Ints;
    /// Stores integers in 16 bits. One that does not fit becomes anything.
    fn narrow(self, ints: Self::Ints) -> [i16; INTS];
    /// Rows become columns.
    fn transpose(self, rows: &[[i32; INTS]; INTS]) -> [[i32; INTS]; INTS];
    /// How many of `bounds` are below `x`.
    fn count_below(self, bounds: &[i32; INTS], x: i32) -> usize;

    /// Loads pairs.
    fn pairs(self, pairs: &[[i16; 2]; INTS]) -> Self::Pairs;
    /// Stores the low 16 bits of the integers of two vectors as pairs.
    fn pair_up(self, first: Self::Ints, second: Self::Ints) -> [[i16; 2]; INTS];
    /// Repeats a pair.
    fn splat_pair(self, pair: &[i16; 2]) -> Self::Pairs;
    /// `sum + a[0] * b[0] + a[1] * b[1]`, wrapping.
    fn multiply_add(self, sum: Self::Ints, a: Self::Pairs, b: Self::Pairs) -> Self::Ints;
}

/// Work that can be compiled for any instruction set.
pub trait Job {
    /// Its result.
    type Output;

    /// Does the work. It must be `#[inline(always)]` to get the instructions.
    fn run<I: Isa>(self, isa: I) -> Self::Output;
}

/// The instruction sets, from the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Plain Rust, which the compiler vectorises as it can.
    Portable,
    /// AVX2, on x86-64.
    Avx2,
    /// AVX-512 with VBMI, as on Ice Lake, Zen 4 and later.
    Avx512,
}

impl Level {
    /// Every level.
    pub const ALL: [Level; 3] = [Level::Portable, Level::Avx2, Level::Avx512];
    /// The fastest level.
    pub const BEST: Level = Level::Avx512;

    /// The level of this name, or else the best.
    ///
    /// # Panics
    /// If there is a name, and no level has it. In a constant, that fails the build.
    pub const fn named(name: Option<&str>) -> Level {
        let Some(name) = name else { return Level::BEST };
        match name.as_bytes() {
            b"portable" => Level::Portable,
            b"avx2" => Level::Avx2,
            b"avx512" => Level::Avx512,
            _ => panic!("TRIGSMITH_ISA must be portable, avx2 or avx512"),
        }
    }

    /// Whether the processor has it.
    pub fn is_present(self) -> bool {
        core::cfg_select! {
            all(target_arch = "x86_64", target_feature = "sse2") => super::x86::present() >= self as u8,
            _ => self == Level::Portable,
        }
    }

    /// Runs a job on the fastest instruction set, up to this one, that the processor has.
    #[inline(always)]
    pub fn run<J: Job>(self, job: J) -> J::Output {
        core::cfg_select! {
            all(target_arch = "x86_64", target_feature = "sse2") => super::x86::run(self, job),
            _ => super::portable::Portable.enter(job),
        }
    }
}
