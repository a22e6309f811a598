//! Integers of up to 64 bits, in one register or two. Every method may overwrite [`T`].

use super::{Asm, Binary, Place, RISCV_SPARE, Reg, Shift, T};
use crate::fixed::{Range, Rescale};
use crate::mcu::Core;

/// The registers of a signed integer. Two that meet in an operation are equally wide.
#[derive(Clone, Copy)]
pub struct Num {
    pub low: Reg,
    pub high: Option<Reg>,
}

/// Whether one register holds every value of a range.
pub fn is_narrow(range: Range) -> bool {
    Range::new(i32::MIN.into(), i32::MAX.into()).covers(range)
}

impl Num {
    /// Where a kernel keeps the value that it works on.
    pub const A: Num = Num { low: Reg(3), high: Some(Reg(4)) };
    /// The second operand. Methods that take a constant overwrite it.
    pub const B: Num = Num { low: Reg(1), high: Some(Reg(2)) };

    /// [`Num::A`] and [`Num::B`], wide enough for all of these.
    pub fn pair(ranges: impl IntoIterator<Item = Range>) -> [Num; 2] {
        let narrow = ranges.into_iter().all(is_narrow);
        [Num::A, Num::B].map(|num| if narrow { num.low.into() } else { num })
    }

    /// The register that has the sign.
    pub fn top(self) -> Reg {
        self.high.unwrap_or(self.low)
    }

    fn partner(self) -> Num {
        Num { high: self.high.and(Num::B.high), ..Num::B }
    }

    fn words(self) -> impl Iterator<Item = Reg> {
        [self.low].into_iter().chain(self.high)
    }
}

impl From<Reg> for Num {
    fn from(low: Reg) -> Num {
        Num { low, high: None }
    }
}

impl Asm {
    pub fn load_number(&mut self, to: Num, place: Place) {
        self.load(to.low, place);
        match to.high {
            Some(high) if place.kind.bytes == 8 => self.load(high, place.plus(4)),
            Some(high) if place.kind.signed => self.sign_mask(high, to.low),
            Some(high) => self.constant(high, 0),
            None => {}
        }
    }

    /// Stores a number, which its registers may then no longer hold.
    pub fn store_number(&mut self, from: Num, place: Place) {
        self.store(from.low, place);
        if place.kind.bytes == 8 {
            if from.high.is_none() {
                self.sign_mask(from.low, from.low);
            }
            self.store(from.top(), place.plus(4));
        }
    }

    pub fn set(&mut self, to: Num, value: i64) {
        for (reg, word) in to.words().zip([value, value >> 32]) {
            self.constant(reg, word as i32);
        }
    }

    /// `a += b`.
    pub fn add(&mut self, a: Num, b: Num) {
        self.binary(Binary::Add, a.low, a.low, b.low);
        if let Some((high, other)) = a.high.zip(b.high) {
            self.carry(Binary::Add, [a.low, b.low], high, other);
        }
    }

    /// `a -= b`.
    pub fn subtract(&mut self, a: Num, b: Num) {
        let highs = a.high.zip(b.high);
        // Arm has the borrow in a flag afterwards; RISC-V must find it beforehand.
        if let Some((high, other)) = highs.filter(|_| self.is_riscv()) {
            self.carry(Binary::Subtract, [a.low, b.low], high, other);
        }
        self.binary(Binary::Subtract, a.low, a.low, b.low);
        if let Some((high, other)) = highs.filter(|_| !self.is_riscv()) {
            self.carry(Binary::Subtract, [a.low, b.low], high, other);
        }
    }

    fn carry(&mut self, operation: Binary, lows: [Reg; 2], high: Reg, other: Reg) {
        let [t, a, b, h, o] = self.names([T, lows[0], lows[1], high, other]);
        if self.is_riscv() {
            self.put(&[T], format!("sltu {t}, {a}, {b}"));
            self.binary(operation, high, high, other);
            return self.binary(operation, high, high, T);
        }
        let verb = if operation == Binary::Add { "adcs" } else { "sbcs" };
        self.put(&[high], format!("{verb} {h}, {o}"));
    }

    /// `a += value`.
    pub fn offset(&mut self, a: Num, value: i64) {
        if a.high.is_none() {
            self.add_constant(a.low, a.low, value as i32, T);
        } else if value != 0 {
            self.set(Num::B, value);
            self.add(a, Num::B);
        }
    }

    /// `a *= b`, which may overwrite `b`.
    pub fn multiply(&mut self, a: Num, b: Num) {
        let Some((high, other)) = a.high.zip(b.high) else {
            return self.binary(Binary::Multiply, a.low, a.low, b.low);
        };
        self.binary(Binary::Multiply, high, high, b.low);
        self.multiply_add(high, a.low, other);
        let [t, x, y] = self.names([T, a.low, b.low]);
        match self.core {
            Core::CortexM0 => return self.m0_long_multiply(a, b),
            Core::CortexM4 => self.put(&[a.low, T], format!("umull {x}, {t}, {x}, {y}")),
            Core::Riscv32 => {
                self.put(&[T], format!("mulhu {t}, {x}, {y}"));
                self.binary(Binary::Multiply, a.low, a.low, b.low);
            }
        }
        self.binary(Binary::Add, high, high, T);
    }

    /// Multiplies the low words by halves, and adds what overflows to the high word of `a`.
    fn m0_long_multiply(&mut self, a: Num, b: Num) {
        let (x, y, x_top, y_top, kept) = (a.low, b.low, T, b.top(), Reg(12));
        for (whole, top) in [(x, x_top), (y, y_top)] {
            self.shift(Shift::Logical, top, whole, 16);
            self.put(&[whole], format!("uxth {0}, {0}", self.name(whole)));
        }
        self.copy(kept, x_top);
        self.multiply_add(a.top(), y_top, x_top);
        self.copy(x_top, kept);
        for (product, factor) in [(x_top, y), (y_top, x), (x, y)] {
            self.binary(Binary::Multiply, product, product, factor);
        }
        for middle in [x_top, y_top] {
            self.shift(Shift::Left, y, middle, 16);
            self.shift(Shift::Logical, middle, middle, 16);
            self.add(a, Num { low: y, high: Some(middle) });
        }
    }

    /// `a >>= bits`, rounding down.
    fn shift_right(&mut self, a: Num, bits: u32) {
        match a.high {
            None => self.shift(Shift::Arithmetic, a.low, a.low, bits.min(31)),
            Some(_) if bits == 0 => {}
            Some(high) if bits >= 32 => {
                self.shift(Shift::Arithmetic, a.low, high, bits - 32);
                self.sign_mask(high, high);
            }
            Some(high) => {
                self.shift(Shift::Logical, a.low, a.low, bits);
                self.shift(Shift::Left, T, high, 32 - bits);
                self.binary(Binary::Or, a.low, a.low, T);
                self.shift(Shift::Arithmetic, high, high, bits);
            }
        }
    }

    fn mask(&mut self, operation: Binary, a: Num, mask: Reg) {
        for word in a.words() {
            self.binary(operation, word, word, mask);
        }
    }

    fn flip(&mut self, a: Num, b: Num) {
        for (word, other) in a.words().zip(b.words()) {
            self.binary(Binary::Xor, word, word, other);
        }
    }

    /// `a = max(a, b)`, where `a - b` cannot overflow. Leaves ones in [`T`] if `b` was larger.
    pub fn maximum_with_mask(&mut self, a: Num, b: Num) {
        self.subtract(a, b);
        self.sign_mask(T, a.top());
        self.mask(Binary::Clear, a, T);
        // Adding a wide number on RISC-V takes the scratch register.
        let kept = if self.is_riscv() && a.high.is_some() { RISCV_SPARE } else { T };
        self.copy(kept, T);
        self.add(a, b);
        self.copy(T, kept);
    }

    /// `a = max(a, b)`, where `a - b` cannot overflow.
    pub fn maximum(&mut self, a: Num, b: Num) {
        if self.is_m4() && a.high.is_none() {
            let [x, y] = self.names([a.low, b.low]);
            self.put(&[], format!("cmp {x}, {y}"));
            return self.copy_if("lt", a.low, b.low);
        }
        self.maximum_with_mask(a, b);
    }

    /// A skipped instruction counts like any other, and takes a cycle too.
    fn copy_if(&mut self, condition: &str, to: Reg, from: Reg) {
        let [d, a] = self.names([to, from]);
        self.put(&[], format!("it {condition}"));
        self.put(&[to], format!("mov{condition} {d}, {a}"));
    }

    /// Sets `mask` to ones unless `a` is `code`.
    pub fn differs(&mut self, mask: Reg, a: Num, code: i64) {
        let b = a.partner();
        self.set(b, code);
        self.flip(b, a);
        if let Some(high) = b.high {
            self.binary(Binary::Or, b.low, b.low, high);
        }
        self.negate(mask, b.low);
        self.binary(Binary::Or, mask, mask, b.low);
        self.sign_mask(mask, mask);
    }

    /// Keeps `a` where `mask` is ones, and otherwise makes it `value`.
    pub fn keep_or_set(&mut self, mask: Reg, a: Num, value: i64) {
        self.set(a.partner(), value);
        self.flip(a, a.partner());
        self.mask(Binary::And, a, mask);
        self.flip(a, a.partner());
    }

    /// Brings `a`, which is within `range`, within `limits`.
    pub fn clamp(&mut self, a: Num, range: Range, limits: Range) {
        self.shift_and_clamp(a, 0, range, limits);
    }

    /// As [`Asm::clamp`], where `range` is that of `a >> bits`.
    fn shift_and_clamp(&mut self, a: Num, bits: u32, mut range: Range, limits: Range) {
        let within = |range: Range, limits: Range| {
            let [low, high] = [range.low, range.high].map(|x| x.clamp(limits.low, limits.high));
            Range { low, high }
        };
        let wanted = within(range, limits);
        if wanted.low == wanted.high {
            return self.set(a, wanted.low);
        }
        let helps = |bounds: &Range| bounds.covers(wanted) && !bounds.covers(range);
        let saturations =
            (0..32).flat_map(|n| [Range::new(0, (1 << n) - 1), Range::new(-1 << n, (1 << n) - 1)]);
        let ends_met = |bounds: &Range| {
            let result = within(range, *bounds);
            u8::from(result.low == wanted.low && range.low < wanted.low)
                + u8::from(result.high == wanted.high && range.high > wanted.high)
        };
        match saturations.filter(helps).max_by_key(ends_met).filter(|bounds| ends_met(bounds) > 0) {
            Some(bounds) if self.is_m4() && a.high.is_none() => {
                let (x, verb) = (self.name(a.low), if bounds.signed() { "ssat" } else { "usat" });
                let shift = if bits > 0 { format!(", asr #{}", bits.min(31)) } else { "".into() };
                self.put(&[a.low], format!("{verb} {x}, #{}, {x}{shift}", bounds.bits()));
                range = within(range, bounds);
            }
            _ => self.shift_right(a, bits),
        }
        if range.low < wanted.low {
            self.bound(a, range, wanted.low, true);
            range.low = wanted.low;
        }
        if range.high > wanted.high {
            self.bound(a, range, wanted.high, false);
        }
    }

    /// Keeps `a` at or above `limit` if that `is_floor`, and otherwise at or below it.
    fn bound(&mut self, a: Num, range: Range, limit: i64, is_floor: bool) {
        let (b, keep) = (a.partner(), if is_floor { Binary::Clear } else { Binary::And });
        if limit == 0 {
            self.sign_mask(T, a.top());
            return self.mask(keep, a, T);
        }
        self.set(b, limit);
        if self.is_m4() && a.high.is_none() {
            let [x, y] = self.names([a.low, b.low]);
            self.put(&[], format!("cmp {x}, {y}"));
            return self.copy_if(if is_floor { "lt" } else { "gt" }, a.low, b.low);
        }
        let difference = range.low.checked_sub(limit).zip(range.high.checked_sub(limit));
        let fits = |(low, high)| a.high.is_some() || is_narrow(Range { low, high });
        if difference.is_some_and(fits) {
            self.subtract(a, b);
            self.sign_mask(T, a.top());
        } else {
            // Where the difference overflows, the number's own sign gives the answer.
            let sign = if self.is_riscv() { RISCV_SPARE } else { T };
            self.copy(sign, a.top());
            self.subtract(a, b);
            self.binary(if limit > 0 { Binary::Or } else { Binary::And }, T, sign, a.top());
            self.sign_mask(T, T);
        }
        self.mask(keep, a, T);
        self.add(a, b);
    }

    /// Every range that [`Asm::rescale`] passes through.
    pub fn rescale_ranges(range: Range, rescale: &Rescale) -> [Range; 3] {
        let scale = |x: i64| x * rescale.multiplier + rescale.addend;
        let scaled = Range::new(scale(range.low), scale(range.high));
        let results = Range::new(rescale.apply(range.low), rescale.apply(range.high));
        [range, Range::new(scaled.low - i64::from(rescale.to_even), scaled.high), results]
    }

    /// Applies a rescale to `a`, which is within `range`.
    pub fn rescale(&mut self, a: Num, range: Range, rescale: &Rescale) {
        let b = a.partner();
        if rescale.multiplier != 1 {
            self.set(b, rescale.multiplier);
            self.multiply(a, b);
        }
        self.offset(a, rescale.addend);
        let rounded = Range::new(rescale.round(range.low), rescale.round(range.high));
        let limits = Range::new(rescale.min, rescale.max);
        if !rescale.to_even {
            return self.shift_and_clamp(a, rescale.shift, rounded, limits);
        }
        // Taking 1 away changes the lowest bit that is kept just when all the dropped bits are 0.
        self.set(b, -1);
        self.add(b, a);
        self.shift_right(a, rescale.shift);
        self.shift_right(b, rescale.shift);
        self.constant(T, !1);
        self.binary(Binary::Or, b.low, b.low, T);
        self.binary(Binary::And, a.low, a.low, b.low);
        self.clamp(a, rounded, limits);
    }
}
