//! Interleaves the contenders, and prints medians. A ratio is the median of the ratios within each round.

use std::time::Instant;

/// Runs one round, and gives its figure.
pub type Contender<'a> = Box<dyn Fn() -> f64 + 'a>;

pub struct Race<'a> {
    rounds: usize,
    filters: &'a [String],
}

/// Nanoseconds for each of `times` calls.
pub fn timed(times: usize, work: impl Fn()) -> f64 {
    let start = Instant::now();
    (0..times).for_each(|_| work());
    start.elapsed().as_nanos() as f64 / times as f64
}

fn median(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}

impl<'a> Race<'a> {
    pub fn start(device: &str, rounds: usize, filters: &'a [String]) -> Self {
        println!("\n{device}");
        print_row(
            "work",
            ["ours", "Intel's", "bare", "/ Intel's", "/ bare"].map(String::from),
        );
        Self { rounds, filters }
    }

    pub fn wants(&self, work: &str) -> bool {
        let work = work.to_lowercase();
        self.filters.is_empty()
            || self
                .filters
                .iter()
                .any(|part| work.contains(&part.to_lowercase()))
    }

    /// The contenders are ours, Intel's and the bare one. `unit` is `ns` or `MiB`.
    pub fn run(&self, work: &str, unit: &str, contenders: [Option<Contender>; 3]) {
        if !self.wants(work) {
            return;
        }
        let mut figures = [const { Vec::new() }; 3];
        // The first round only warms up.
        for round in 0..=self.rounds {
            // Every order comes up in turn.
            for index in (0..3).map(|turn| (round + turn * (1 + round / 3 % 2)) % 3) {
                figures[index].extend(
                    contenders[index]
                        .as_ref()
                        .map(|run| run())
                        .filter(|_| round > 0),
                );
            }
        }
        let show = |figure: f64| match figure {
            1e6.. => format!("{:.2} ms", figure / 1e6),
            1e3.. if unit == "ns" => format!("{:.2} µs", figure / 1e3),
            _ => format!("{figure:.1} {unit}"),
        };
        let figure = |index: usize| median(figures[index].iter().copied()).map(show);
        let ratio = |index: usize| {
            median(
                figures[0]
                    .iter()
                    .zip(&figures[index])
                    .map(|(ours, other)| ours / other),
            )
            .map(|ratio| format!("{ratio:.3}"))
        };
        print_row(
            work,
            [figure(0), figure(1), figure(2), ratio(1), ratio(2)]
                .map(|cell| cell.unwrap_or("-".into())),
        );
    }
}

fn print_row(work: &str, cells: [String; 5]) {
    println!(
        "{work:42}{}",
        cells.map(|cell| format!("{cell:>11}")).concat()
    );
}
