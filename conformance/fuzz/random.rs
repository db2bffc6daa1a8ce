//! The generators' source of choices.

/// A seeded generator. Its methods take `&self`, so that one choice can be an argument of another.
pub struct Random(std::cell::RefCell<fastrand::Rng>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn below(&self, end: usize) -> usize {
        self.0.borrow_mut().usize(..end)
    }

    /// Both ends are included.
    pub fn between(&self, least: usize, most: usize) -> usize {
        self.0.borrow_mut().usize(least..=most)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// `None` if there is nothing to choose from.
    pub fn pick_from<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        self.0.borrow_mut().choice(choices)
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.0.borrow_mut().shuffle(items);
    }

    pub fn bits(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    /// A number that is often at an edge of some width, where faults are most likely.
    pub fn edgy(&self) -> u64 {
        let top_bit = 1u64 << self.pick(&[7, 8, 15, 16, 23, 31, 32, 63, self.below(64)]);
        match self.below(10) {
            0 => self.pick(&[0, 1, u64::MAX]),
            1 => self.bits() % 70,
            2 => top_bit,
            3 => top_bit - 1,
            4 => top_bit.wrapping_neg(),
            5 => self.bits() >> self.below(64),
            _ => self.bits(),
        }
    }
}
