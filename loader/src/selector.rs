//! The grammar and meaning of `ONEAPI_DEVICE_SELECTOR`.
//!
//! Its value is terms joined by `;`, each `[!]BACKEND:DEVICE[,DEVICE...]`. A device is a type, an
//! index or `*`, and may go on to a sub-device and a sub-sub-device, as in `0.1.*`. Each device of
//! each term becomes one filter. A device is selected if some filter accepts it and none discards
//! it, and a filter applies only to devices of its own depth. Nothing here calls an adapter.

use ur_api::setting::{self, choose, clean, parts};
use ur_api::*;

/// The name of the environment variable.
pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";

/// A filter reaches at most a sub-sub-device.
const MOST_LEVELS: usize = 2;

/// A parsed selector.
#[derive(Debug, PartialEq)]
pub struct Selector {
    filters: Vec<Filter>,
}

/// A pattern for devices. In each of its parts, `None` stands for `*`.
#[derive(Debug, PartialEq)]
struct Filter {
    action: Action,
    backend: Option<ur_backend_t>,
    root: Option<Root>,
    /// The index of a sub-device, then of a sub-sub-device.
    parts: Vec<Option<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Accept,
    Discard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Root {
    Index(u32),
    Type(ur_device_type_t),
}

/// What a selector needs to know of a device.
#[derive(Clone)]
pub struct Position {
    /// The back end that its platform reports.
    pub backend: ur_backend_t,
    /// The type of its root device.
    pub kind: ur_device_type_t,
    /// The number of its root device, among those of all platforms of the back end.
    pub index: u32,
    /// Its number within its parent, at each level below the root. It is empty for a root device.
    pub parts: Vec<u32>,
}

const ACCEPT_ALL_ROOTS: Filter = Filter {
    action: Action::Accept,
    backend: None,
    root: None,
    parts: Vec::new(),
};

impl Selector {
    /// Reads the variable. The result is `None` if it is unset or has no terms.
    pub fn from_environment() -> Result<Option<Self>, String> {
        let selector = setting::parse(VARIABLE, Self::parse)?;
        Ok(selector.filter(|selector| !selector.filters.is_empty()))
    }

    /// Parses a value of the variable. An error names the term that is wrong.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut filters = Vec::new();
        for term in parts(text, &[';']) {
            match parse_term(term) {
                Ok(of_term) => filters.extend(of_term),
                Err(problem) => return Err(format!("in the term {term:?}, {problem}")),
            }
        }
        // A selector that only discards means all the rest.
        let only_discards = filters
            .iter()
            .all(|filter| filter.action == Action::Discard);
        if only_discards && !filters.is_empty() {
            filters.push(ACCEPT_ALL_ROOTS);
        }
        Ok(Self { filters })
    }

    /// Whether programs may see this device.
    pub fn selects(&self, device: &Position) -> bool {
        let applies =
            |filter: &Filter| filter.parts.len() == device.parts.len() && filter.covers(device);
        self.filters_that(Action::Accept).any(applies)
            && !self.filters_that(Action::Discard).any(applies)
    }

    /// Whether a part of this device may be selected, so that it must be partitioned.
    pub fn looks_inside(&self, device: &Position) -> bool {
        self.filters_that(Action::Accept)
            .any(|filter| filter.parts.len() > device.parts.len() && filter.covers(device))
    }

    /// Whether any device of this back end could be selected, so that its adapter is worth
    /// starting.
    pub fn may_select(&self, backend: ur_backend_t) -> bool {
        let discards_all_roots = self.filters_that(Action::Discard).any(|filter| {
            filter.covers_backend(backend) && filter.root.is_none() && filter.is_for_roots()
        });
        // Discarding the root devices leaves their sub-devices alone.
        self.filters_that(Action::Accept).any(|filter| {
            let is_cancelled = discards_all_roots && filter.is_for_roots();
            filter.covers_backend(backend) && !is_cancelled
        })
    }

    fn filters_that(&self, action: Action) -> impl Iterator<Item = &Filter> {
        self.filters
            .iter()
            .filter(move |filter| filter.action == action)
    }
}

impl Filter {
    fn is_for_roots(&self) -> bool {
        self.parts.is_empty()
    }

    fn covers_backend(&self, backend: ur_backend_t) -> bool {
        self.backend.is_none_or(|named| named == backend)
    }

    /// Whether the filter and the device agree at every level that both have.
    fn covers(&self, device: &Position) -> bool {
        let covers_root = match self.root {
            None => true,
            Some(Root::Index(index)) => index == device.index,
            Some(Root::Type(device_type)) => device_type == device.kind,
        };
        let mut levels = self.parts.iter().zip(&device.parts);
        let covers_parts = levels.all(|(named, &index)| named.is_none_or(|named| named == index));
        self.covers_backend(device.backend) && covers_root && covers_parts
    }
}

fn parse_term(term: &str) -> Result<Vec<Filter>, String> {
    let (action, term) = match term.strip_prefix('!') {
        Some(rest) => (Action::Discard, rest),
        None => (Action::Accept, term),
    };
    let Some((backend, devices)) = term.split_once(':') else {
        return Err("a colon is missing: write BACKEND:DEVICES, such as cuda:* or *:gpu".into());
    };
    if devices.contains(':') {
        return Err(
            "there is a second colon: put `;` between terms and `,` between devices".into(),
        );
    }
    let backend = parse_backend(backend)?;

    let mut filters = Vec::new();
    for device in parts(devices, &[',']) {
        let mut levels = device.split('.').map(clean);
        let root = parse_root(levels.next().unwrap_or_default())?;
        let parts = levels.map(parse_index).collect::<Result<Vec<_>, _>>()?;
        if parts.len() > MOST_LEVELS {
            return Err(format!("{device:?} goes deeper than a sub-sub-device"));
        }
        filters.push(Filter {
            action,
            backend,
            root,
            parts,
        });
    }
    if filters.is_empty() {
        return Err("no device follows the colon: write * for all".into());
    }
    Ok(filters)
}

fn parse_backend(text: &str) -> Result<Option<ur_backend_t>, String> {
    let labelled: Vec<_> = ur_backend_t::KNOWN
        .iter()
        .filter(|&&backend| backend != UR_BACKEND_UNKNOWN)
        .map(|&backend| (backend.label(), backend))
        .collect();
    let mut choices = Vec::new();
    for (label, backend) in &labelled {
        choices.push((label.as_str(), Some(*backend)));
    }
    choices.push(("*", None));
    choose(&text.replace('-', "_"), &choices)
}

fn parse_root(text: &str) -> Result<Option<Root>, String> {
    if let Ok(index) = parse_index(text) {
        return Ok(index.map(Root::Index));
    }
    let types = [
        ("cpu", UR_DEVICE_TYPE_CPU),
        ("gpu", UR_DEVICE_TYPE_GPU),
        ("fpga", UR_DEVICE_TYPE_FPGA),
    ];
    match choose(text, &types) {
        Ok(device_type) => Ok(Some(Root::Type(device_type))),
        Err(problem) => Err(format!("{problem}, * or an index")),
    }
}

fn parse_index(text: &str) -> Result<Option<u32>, String> {
    if text == "*" {
        return Ok(None);
    }
    match text.parse() {
        Ok(index) => Ok(Some(index)),
        Err(_) => Err(format!("{text:?} is not * or an index")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two OpenCL devices, a CUDA GPU, its sub-device 1, and that one's sub-device 0.
    fn devices() -> [Position; 5] {
        let position = |backend, kind, index, parts: &[u32]| Position {
            backend,
            kind,
            index,
            parts: parts.to_vec(),
        };
        [
            position(UR_BACKEND_OPENCL, UR_DEVICE_TYPE_CPU, 0, &[]),
            position(UR_BACKEND_OPENCL, UR_DEVICE_TYPE_GPU, 1, &[]),
            position(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[]),
            position(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[1]),
            position(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[1, 0]),
        ]
    }

    /// The indices of the [`devices`] for which the selector answers yes.
    fn indices_where(question: fn(&Selector, &Position) -> bool, text: &str) -> Vec<usize> {
        let selector = Selector::parse(text).unwrap();
        let devices = devices();
        (0..devices.len())
            .filter(|&index| question(&selector, &devices[index]))
            .collect()
    }

    #[test]
    fn terms_select_and_discard() {
        let selected = |text| indices_where(Selector::selects, text);
        assert_eq!(selected("*:*"), [0, 1, 2]);
        assert_eq!(selected("*:gpu"), [1, 2]);
        assert_eq!(selected("opencl:1;cuda:0"), [1, 2]);
        assert_eq!(selected("opencl:cpu,1"), [0, 1]);
        assert_eq!(selected("!opencl:cpu"), [1, 2]);
        assert_eq!(selected("*:*;!*:gpu"), [0]);
        assert_eq!(selected("cuda:0.*"), [3]);
        assert_eq!(selected("cuda:gpu,*.*.0"), [2, 4]);
        assert!(selected("cuda:*.*;!cuda:0.1").is_empty());
    }

    #[test]
    fn only_a_device_above_an_accepted_part_is_partitioned() {
        let partitioned = |text| indices_where(Selector::looks_inside, text);
        assert!(partitioned("*:*").is_empty());
        assert_eq!(partitioned("*:gpu.*"), [1, 2]);
        assert_eq!(partitioned("cuda:0.1.0"), [2, 3]);
        assert_eq!(partitioned("cuda:0.0.0"), [2]);
        assert!(partitioned("*:*;!cuda:0.1").is_empty());
    }

    /// The environment is shared with other tests' threads, so each value is read in a child
    /// process.
    #[test]
    fn a_variable_without_terms_counts_as_unset() {
        const REPORT: &str = "REPORT_THE_SELECTOR";
        if std::env::var_os(REPORT).is_some() {
            return println!("read {:?}", Selector::from_environment());
        }
        let thread = std::thread::current();
        let this_test = thread.name().unwrap();
        for (value, expected) in [
            ("cuda:0", "read Ok(Some("),
            (" ; ;", "read Ok(None)"),
            ("cuda", "read Err(\"ONEAPI_DEVICE_SELECTOR: "),
        ] {
            let child = std::process::Command::new(std::env::current_exe().unwrap())
                .args(["--exact", "--nocapture", this_test])
                .env(REPORT, "1")
                .env(VARIABLE, value)
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&child.stdout);
            assert!(printed.contains(expected), "{value:?}: {printed}");
        }
    }

    #[test]
    fn back_ends_without_a_chance_are_known() {
        let may_select_cuda = |text| Selector::parse(text).unwrap().may_select(UR_BACKEND_CUDA);
        for text in [
            "cuda:0",
            "*:cpu",
            "!opencl:*",
            "cuda:*.*;!cuda:*",
            "!cuda:0",
            "!cuda:*.*",
        ] {
            assert!(may_select_cuda(text), "{text}");
        }
        for text in ["opencl:*", "!cuda:*", "*:*;!cuda:*"] {
            assert!(!may_select_cuda(text), "{text}");
        }
    }

    #[test]
    fn a_mistake_points_at_its_term() {
        for (text, term, hint) in [
            ("cuda:0;opencl", "opencl", "colon is missing"),
            ("cude:0", "cude:0", "cuda"),
            ("cuda:0,opencl:1", "cuda:0,opencl:1", "`;` between terms"),
            ("*:*;cuda:", "cuda:", "no device"),
            ("cuda:tpu", "cuda:tpu", "gpu"),
            ("cuda:0.1.2.3", "cuda:0.1.2.3", "deeper"),
            ("cuda:-1", "cuda:-1", "index"),
        ] {
            let message = Selector::parse(text).unwrap_err();
            assert!(message.contains(&format!("{term:?}")), "{message}");
            assert!(message.contains(hint), "{message}");
        }
    }

    #[test]
    fn case_spaces_quotes_and_empty_parts_change_nothing() {
        let tokens: Vec<_> = "opencl : cpu , 1 ; level_zero : * . 0 ; ! cuda : gpu"
            .split(' ')
            .collect();
        let tidy = Selector::parse(&tokens.concat()).unwrap();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let mut typed = String::new();
            for &token in &tokens {
                if matches!(token, "," | ";") {
                    typed += &token.repeat(random.usize(1..3));
                } else if random.bool() {
                    typed += &token.to_uppercase();
                } else {
                    typed += token;
                }
                typed += &" ".repeat(random.usize(..3));
            }
            typed += &";".repeat(random.usize(..3));
            let quote = random.choice(["", "'", "\""]).unwrap();
            let typed = format!("{quote}{typed}{quote}");
            assert_eq!(Selector::parse(&typed).unwrap(), tidy, "{typed}");
        }
    }
}
