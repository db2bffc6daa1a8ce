//! IEEE 754's binary formats of 16, 32 and 64 bits. A double holds every value of each exactly.

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub bits: u32,
    pub fraction_bits: i32,
    pub greatest_exponent: i32,
}

impl Format {
    pub const HALF: Self = Self::new(16, 10, 15);
    pub const FLOAT: Self = Self::new(32, 23, 127);
    pub const DOUBLE: Self = Self::new(64, 52, 1023);

    const fn new(bits: u32, fraction_bits: i32, greatest_exponent: i32) -> Self {
        Self {
            bits,
            fraction_bits,
            greatest_exponent,
        }
    }

    pub fn least_normal(self) -> f64 {
        libm::ldexp(1.0, 1 - self.greatest_exponent)
    }

    pub fn greatest(self) -> f64 {
        libm::ldexp(2.0 - self.ulp(1.0), self.greatest_exponent)
    }

    /// The exponent that a number of this size is stored with.
    fn exponent(self, x: f64) -> i32 {
        libm::ilogb(x).clamp(1 - self.greatest_exponent, self.greatest_exponent)
    }

    /// The unit in the last place: the distance between the format's numbers around `x`.
    pub fn ulp(self, x: f64) -> f64 {
        libm::ldexp(1.0, self.exponent(x) - self.fraction_bits)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    fn infinity_bits(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    /// Higher bits than the format's are ignored. Every NaN becomes a quiet one of the same sign.
    pub fn decode(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let size = if magnitude > self.infinity_bits() {
            f64::NAN
        } else if magnitude == self.infinity_bits() {
            f64::INFINITY
        } else {
            // Denormals have the spacing of the first normal numbers, which they run on into.
            let steps = (magnitude >> self.fraction_bits).saturating_sub(1);
            let significand = magnitude - (steps << self.fraction_bits);
            significand as f64 * libm::ldexp(self.ulp(0.0), steps as i32)
        };
        size.copysign(if bits & self.sign_bit() == 0 {
            1.0
        } else {
            -1.0
        })
    }

    /// Rounds toward zero, except that what is beyond the greatest number becomes an infinity.
    pub fn encode(self, x: f64) -> u64 {
        let magnitude = if x.is_nan() {
            self.infinity_bits() | 1 << (self.fraction_bits - 1)
        } else if x.abs() > self.greatest() {
            self.infinity_bits()
        } else {
            let steps = (self.exponent(x) + self.greatest_exponent - 1) as u64;
            (steps << self.fraction_bits) + (x.abs() / self.ulp(x)) as u64
        };
        magnitude | (u64::from(x.is_sign_negative()) * self.sign_bit())
    }

    /// How many units in the last place `found` is from `exact`. An infinity stands for every
    /// number from one unit past the greatest on.
    pub fn error(self, found: f64, exact: f64) -> f64 {
        if found == exact || (found.is_nan() && exact.is_nan()) {
            return 0.0;
        }
        if found.is_nan() || !exact.is_finite() {
            return f64::INFINITY;
        }
        if found.is_infinite() {
            let shortfall = self.greatest() - exact * found.signum();
            return (shortfall / self.ulp(exact) + 1.0).max(0.0);
        }
        (found - exact).abs() / self.ulp(exact)
    }
}
