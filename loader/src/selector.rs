//! The grammar of `ONEAPI_DEVICE_SELECTOR`: `[!]BACKEND:DEVICE[,DEVICE...]`, terms joined by `;`.

use ur_api::setting::{self, choose, clean, parts};
use ur_api::*;

pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";

#[derive(Debug, PartialEq)]
pub struct Selector(Vec<Filter>);

#[derive(Debug, PartialEq)]
struct Filter {
    discards: bool,
    /// `None` is `*`, here and below.
    backend: Option<ur_backend_t>,
    root: Option<Root>,
    /// The index of a sub-device, then of a sub-sub-device.
    parts: Vec<Option<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Root {
    Index(u32),
    Type(ur_device_type_t),
}

/// Where a device stands.
#[derive(Clone)]
pub struct Position {
    pub backend: ur_backend_t,
    pub kind: ur_device_type_t,
    /// Counts the root devices of all platforms of the back end.
    pub index: u32,
    /// Empty for a root device.
    pub parts: Vec<u32>,
}

const EVERYTHING: Filter = Filter {
    discards: false,
    backend: None,
    root: None,
    parts: Vec::new(),
};

impl Selector {
    /// `None` if the variable is unset or has no terms.
    pub fn from_environment() -> Result<Option<Self>, String> {
        Ok(setting::parse(VARIABLE, Self::parse)?.filter(|selector| !selector.0.is_empty()))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut filters = Vec::new();
        for term in parts(text, &[';']) {
            parse_term(term, &mut filters)
                .map_err(|problem| format!("in the term {term:?}, {problem}"))?;
        }
        if !filters.is_empty() && filters.iter().all(|filter| filter.discards) {
            filters.push(EVERYTHING);
        }
        Ok(Self(filters))
    }

    pub fn selects(&self, device: &Position) -> bool {
        let any = |discards| {
            let mut filters = self.0.iter().filter(|filter| filter.discards == discards);
            filters.any(|filter| filter.parts.len() == device.parts.len() && filter.covers(device))
        };
        any(false) && !any(true)
    }

    /// Whether a part of this device may be selected, so that it must be partitioned.
    pub fn looks_inside(&self, device: &Position) -> bool {
        self.0.iter().any(|filter| {
            !filter.discards && filter.parts.len() > device.parts.len() && filter.covers(device)
        })
    }

    pub fn may_select(&self, backend: ur_backend_t) -> bool {
        let filters = || {
            self.0
                .iter()
                .filter(|filter| filter.backend.is_none_or(|named| named == backend))
        };
        let drops_roots = filters()
            .any(|filter| filter.discards && filter.root.is_none() && filter.parts.is_empty());
        filters().any(|filter| !(filter.discards || drops_roots && filter.parts.is_empty()))
    }
}

impl Filter {
    fn covers(&self, device: &Position) -> bool {
        self.backend.is_none_or(|backend| backend == device.backend)
            && self.root.is_none_or(|root| {
                root == Root::Index(device.index) || root == Root::Type(device.kind)
            })
            && self
                .parts
                .iter()
                .zip(&device.parts)
                .all(|(wanted, index)| wanted.is_none_or(|wanted| wanted == *index))
    }
}

fn parse_term(term: &str, filters: &mut Vec<Filter>) -> Result<(), String> {
    let (discards, term) = term
        .strip_prefix('!')
        .map_or((false, term), |rest| (true, rest));
    let (backend, devices) = term
        .split_once(':')
        .ok_or("a colon is missing: write BACKEND:DEVICES, such as cuda:* or *:gpu")?;
    if devices.contains(':') {
        return Err(
            "there is a second colon: put `;` between terms and `,` between devices".into(),
        );
    }
    let labels: Vec<_> = ur_backend_t::KNOWN[1..]
        .iter()
        .map(|backend| (backend.label(), *backend))
        .collect();
    let names: Vec<_> = labels
        .iter()
        .map(|(label, backend)| (label.as_str(), Some(*backend)))
        .chain([("*", None)])
        .collect();
    let backend = choose(&backend.replace('-', "_"), &names)?;
    let before = filters.len();
    for device in parts(devices, &[',']) {
        let mut levels = device.split('.').map(clean);
        let root = parse_root(levels.next().unwrap_or_default())?;
        let parts = levels.map(parse_part).collect::<Result<Vec<_>, _>>()?;
        if parts.len() > 2 {
            return Err(format!("{device:?} goes deeper than a sub-sub-device"));
        }
        filters.push(Filter {
            discards,
            backend,
            root,
            parts,
        });
    }
    if filters.len() == before {
        Err("no device follows the colon: write * for all".into())
    } else {
        Ok(())
    }
}

fn parse_root(text: &str) -> Result<Option<Root>, String> {
    let types = [
        ("cpu", UR_DEVICE_TYPE_CPU),
        ("gpu", UR_DEVICE_TYPE_GPU),
        ("fpga", UR_DEVICE_TYPE_FPGA),
    ];
    match parse_part(text) {
        Ok(index) => Ok(index.map(Root::Index)),
        Err(_) => choose(text, &types)
            .map(|kind| Some(Root::Type(kind)))
            .map_err(|problem| problem + ", * or an index"),
    }
}

fn parse_part(text: &str) -> Result<Option<u32>, String> {
    if text == "*" {
        Ok(None)
    } else {
        text.parse()
            .map(Some)
            .map_err(|_| format!("{text:?} is not * or an index"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of two OpenCL devices, a CUDA GPU and its two parts the selector picks.
    fn picks(text: &str) -> Vec<usize> {
        let at = |backend, kind, index, parts: &[u32]| Position {
            backend,
            kind,
            index,
            parts: parts.to_vec(),
        };
        let devices = [
            at(UR_BACKEND_OPENCL, UR_DEVICE_TYPE_CPU, 0, &[]),
            at(UR_BACKEND_OPENCL, UR_DEVICE_TYPE_GPU, 1, &[]),
            at(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[]),
            at(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[1]),
            at(UR_BACKEND_CUDA, UR_DEVICE_TYPE_GPU, 0, &[1, 0]),
        ];
        let selector = Selector::parse(text).unwrap();
        (0..devices.len())
            .filter(|&index| selector.selects(&devices[index]))
            .collect()
    }

    #[test]
    fn terms_select_and_discard() {
        assert_eq!(picks("*:*"), [0, 1, 2]);
        assert_eq!(picks("*:gpu"), [1, 2]);
        assert_eq!(picks("opencl:1;cuda:0"), [1, 2]);
        assert_eq!(picks("opencl:cpu,1"), [0, 1]);
        assert_eq!(picks("!opencl:cpu"), [1, 2]);
        assert_eq!(picks("*:*;!*:gpu"), [0]);
        assert_eq!(picks("cuda:0.*"), [3]);
        assert_eq!(picks("cuda:gpu,*.*.0"), [2, 4]);
        assert_eq!(picks("cuda:*.*;!cuda:0.1"), [0usize; 0]);
    }

    #[test]
    fn back_ends_without_a_chance_are_known() {
        let may = |text| Selector::parse(text).unwrap().may_select(UR_BACKEND_CUDA);
        assert_eq!(
            ["cuda:0", "*:cpu", "!opencl:*", "cuda:*.*;!cuda:*"].map(may),
            [true; 4]
        );
        assert_eq!(["opencl:*", "!cuda:*", "*:*;!cuda:*"].map(may), [false; 3]);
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
            assert!(
                message.contains(&format!("{term:?}")) && message.contains(hint),
                "{message}"
            );
        }
    }

    #[test]
    fn case_spaces_quotes_and_empty_parts_change_nothing() {
        let tokens = [
            "opencl",
            ":",
            "cpu",
            ",",
            "1",
            ";",
            "level_zero",
            ":",
            "*",
            ".",
            "0",
            ";",
            "!",
            "cuda",
            ":",
            "gpu",
        ];
        let tidy = Selector::parse(&tokens.concat()).unwrap();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let mut typed = String::new();
            for token in tokens {
                let repeats = if matches!(token, "," | ";") {
                    random.usize(1..3)
                } else {
                    1
                };
                typed += &if random.bool() {
                    token.to_uppercase()
                } else {
                    token.repeat(repeats)
                };
                typed += &" ".repeat(random.usize(..3));
            }
            let quote = random.choice(["", "'", "\""]).unwrap();
            let typed = format!("{quote}{typed}{}{quote}", ";".repeat(random.usize(..3)));
            assert_eq!(Selector::parse(&typed).unwrap(), tidy, "{typed}");
        }
    }
}
