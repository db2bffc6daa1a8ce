//! Takes the figures of one row of the output, and prints it.
//!
//! Each round runs every column once, in an order that changes from round to round. A figure is the
//! median over the rounds. A ratio is the median of the ratios within each round, so a machine
//! whose speed drifts harms it less than it would the ratio of two medians.

use std::time::Instant;

/// Runs one round of one column, and gives its figure.
pub type Round<'a> = Box<dyn Fn() -> f64 + 'a>;

/// What a row has for each of the things that it compares. A missing one is printed as `-`.
#[derive(Clone, Copy)]
pub struct Columns<T> {
    pub ours: Option<T>,
    pub intel: Option<T>,
    /// The bare driver, or the baseline that the row's name gives.
    pub bare: Option<T>,
}

impl<T> Columns<T> {
    pub fn filter_map<U>(self, convert: impl Fn(T) -> Option<U>) -> Columns<U> {
        Columns {
            ours: self.ours.and_then(&convert),
            intel: self.intel.and_then(&convert),
            bare: self.bare.and_then(&convert),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Nanoseconds,
    Mebibytes,
}

impl Unit {
    fn format(self, figure: f64) -> String {
        match self {
            Self::Mebibytes => format!("{figure:.1} MiB"),
            Self::Nanoseconds if figure >= 1e6 => format!("{:.2} ms", figure / 1e6),
            Self::Nanoseconds if figure >= 1e3 => format!("{:.2} µs", figure / 1e3),
            Self::Nanoseconds => format!("{figure:.1} ns"),
        }
    }
}

/// The nanoseconds for each of `times` calls.
pub fn timed(times: usize, work: impl Fn()) -> f64 {
    let start = Instant::now();
    for _ in 0..times {
        work();
    }
    start.elapsed().as_nanos() as f64 / times as f64
}

/// The rows of one device.
pub struct Table<'a> {
    rounds: usize,
    filters: &'a [String],
}

impl<'a> Table<'a> {
    /// Prints the heading.
    pub fn start(device: &str, rounds: usize, filters: &'a [String]) -> Self {
        println!("\n{device}");
        let headings = ["ours", "Intel's", "bare", "/ Intel's", "/ bare"];
        print_row("work", headings.map(String::from));
        Self { rounds, filters }
    }

    /// Whether the user's filters choose the row of this name.
    pub fn wants(&self, work: &str) -> bool {
        let work = work.to_lowercase();
        let matches = |filter: &String| work.contains(&filter.to_lowercase());
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    /// Measures and prints a row, if it is wanted.
    pub fn row(&self, work: &str, unit: Unit, columns: Columns<Round>) {
        if !self.wants(work) {
            return;
        }
        let [ours, intel, bare] = self.interleave([columns.ours, columns.intel, columns.bare]);
        let figure = |figures: &[f64]| match median(figures.to_vec()) {
            Some(figure) => unit.format(figure),
            None => "-".into(),
        };
        let cells = [
            figure(&ours),
            figure(&intel),
            figure(&bare),
            ratio(&ours, &intel),
            ratio(&ours, &bare),
        ];
        print_row(work, cells);
    }

    /// Gives each column's figures, which are none for a missing one.
    fn interleave(&self, columns: [Option<Round>; 3]) -> [Vec<f64>; 3] {
        const ORDERS: [[usize; 3]; 6] = [
            [0, 1, 2],
            [1, 2, 0],
            [2, 0, 1],
            [0, 2, 1],
            [1, 0, 2],
            [2, 1, 0],
        ];
        let mut figures = [Vec::new(), Vec::new(), Vec::new()];
        for round in 0..=self.rounds {
            for index in ORDERS[round % ORDERS.len()] {
                let Some(run) = &columns[index] else {
                    continue;
                };
                let figure = run();
                // The first round only warms up.
                if round > 0 {
                    figures[index].push(figure);
                }
            }
        }
        figures
    }
}

fn median(mut figures: Vec<f64>) -> Option<f64> {
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}

fn ratio(ours: &[f64], others: &[f64]) -> String {
    let ratios = ours.iter().zip(others).map(|(our, other)| our / other);
    match median(ratios.collect()) {
        Some(ratio) => format!("{ratio:.3}"),
        None => "-".into(),
    }
}

fn print_row(work: &str, cells: [String; 5]) {
    let cells = cells.map(|cell| format!("{cell:>11}"));
    println!("{work:42}{}", cells.concat());
}
