//! The units in which durations are shown.

#[derive(Clone, Copy, PartialEq)]
pub struct TimeUnit {
    pub name: &'static str,
    nanoseconds: u64,
}

impl TimeUnit {
    const NANOSECOND: Self = Self::new("ns", 1);

    /// The shortest comes first.
    pub const ALL: [Self; 4] = [
        Self::NANOSECOND,
        Self::new("us", 1_000),
        Self::new("ms", 1_000_000),
        Self::new("s", 1_000_000_000),
    ];

    const fn new(name: &'static str, nanoseconds: u64) -> Self {
        Self { name, nanoseconds }
    }

    /// The longest unit of which this duration has at least one.
    pub fn fitting(nanoseconds: u64) -> Self {
        let mut longest_first = Self::ALL.into_iter().rev();
        longest_first
            .find(|unit| unit.nanoseconds <= nanoseconds)
            .unwrap_or(Self::NANOSECOND)
    }

    pub fn show(self, nanoseconds: u64) -> String {
        if self == Self::NANOSECOND {
            format!("{nanoseconds} ns")
        } else {
            let count = nanoseconds as f64 / self.nanoseconds as f64;
            format!("{count:.2} {}", self.name)
        }
    }
}
