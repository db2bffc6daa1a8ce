//! What a mangled name of oneMKL's says: the routine, its layout, and its parameters' types.

use regex::Regex;
use std::sync::LazyLock;

/// The sparse library exports its internals in the same namespace, so its routines are listed.
/// Those that only follow one of these, such as `omatadd_get_nnz`, are left to oneMKL.
const SPARSE_ROUTINES: &str = "gemm gemv gemvdot matmat matmatd omatadd omatadd_analyze \
    omatconvert omatconvert_analyze omatcopy optimize_gemm optimize_gemv optimize_trmv \
    optimize_trsm optimize_trsv release_matrix_handle set_bsr_data set_coo_data set_csc_data \
    set_csr_data sort_matrix symv trmv trsm trsv update_diagonal_values";

/// The members of a DFT descriptor that need to know of its plan, and the functions that use it.
const DFT_ROUTINES: &str =
    "commit get_value set_workspace operator= ~descriptor compute_forward compute_backward";

/// Each element type's name in C++, and in `adapters/mkl/src/types.rs`.
const TYPES: &[(&str, &str)] = &[
    ("signed char", "I8"),
    ("unsigned char", "U8"),
    ("int", "I32"),
    ("long", "I64"),
    ("unsigned long", "I64"),
    ("detail::half_impl::half", "F16"),
    ("ext::oneapi::bfloat16", "Bf16"),
    ("float", "F32"),
    ("double", "F64"),
    ("std::complex<float>", "C32"),
    ("std::complex<double>", "C64"),
];

/// oneMKL's enums, which each have one byte.
const FLAGS: &str = "transpose uplo diag side offset job jobsvd layout index_base";

pub const DEPENDENCIES: &str = "std::vector<event,std::allocator<event>>&";

pub struct Symbol {
    pub mangled: String,
    /// Such as `blas`.
    pub domain: String,
    pub name: String,
    pub is_row_major: bool,
    /// The types of its parameters, without `const`, namespaces and needless spaces.
    pub parameters: Vec<String>,
}

impl Symbol {
    /// Returns `None` for anything but an entry point that we take over.
    pub fn parse(mangled: &str) -> Option<Self> {
        static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
            let result = r"(?:\w+ )?";
            let scope =
                r"(?<domain>\w+)::(?<scope>column_major::|row_major::|descriptor<[^>]*>::)?";
            let name = r"(?<name>~?\w+=?)(?:<.*>)?";
            Regex::new(&format!(r"^{result}{scope}{name}\((?<parameters>.*)\)$")).unwrap()
        });
        let in_namespace = |start| mangled.starts_with(start);
        if !in_namespace("_ZN6oneapi3mkl") && !in_namespace("_ZNK6oneapi3mkl") {
            return None;
        }
        let plain = cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok()?;
        let plain = simplify(&plain);
        let parts = FUNCTION.captures(&plain)?;
        let scope = parts.name("scope").map_or("", |scope| scope.as_str());
        let symbol = Self {
            mangled: mangled.into(),
            domain: parts["domain"].into(),
            name: parts["name"].into(),
            is_row_major: scope == "row_major::",
            parameters: split(&parts["parameters"]),
        };
        let takes_queue = symbol.parameters[0] == "queue&";
        let is_entry_point = match symbol.domain.as_str() {
            "blas" => takes_queue && !scope.is_empty(),
            "lapack" => takes_queue,
            "sparse" if symbol.name == "set_matrix_property" => true,
            "sparse" => takes_queue && is_among(&symbol.name, SPARSE_ROUTINES),
            // Only queries for an integer or a choice can be about the plan.
            "dft" if symbol.name == "get_value" => {
                let answer = symbol.parameters.get(1)?.to_lowercase();
                answer.ends_with("config_value*")
                    || ["long*", "unsigned long*", "..."].contains(&&*answer)
            }
            "dft" => {
                let is_in_scope = scope.is_empty() == symbol.name.starts_with("compute");
                is_in_scope && is_among(&symbol.name, DFT_ROUTINES)
            }
            _ => false,
        };
        is_entry_point.then_some(symbol)
    }

    /// The mangling leaves out the result, but only routines with dependencies return an event.
    pub fn returns_event(&self) -> bool {
        self.parameters
            .last()
            .is_some_and(|last| last == DEPENDENCIES)
    }

    pub fn takes_buffers(&self) -> bool {
        let is_buffer = |parameter: &String| parameter.starts_with("buffer<");
        self.parameters.iter().any(is_buffer)
    }
}

fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn simplify(plain: &str) -> String {
    static CAST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\([\w:*]+\)(\d)").unwrap());
    let plain = plain
        .replace("oneapi::mkl::", "")
        .replace("sycl::_V1::", "")
        .replace(" const", "")
        .replace(", ", ",")
        .replace(" >", ">");
    // A template's argument may be a number with a cast, whose brackets are not the parameters'.
    CAST.replace_all(&plain, "$1").into()
}

/// Splits a list at the commas that lie outside of angle brackets.
fn split(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = move |character| {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(is_separator).map(String::from).collect()
}

/// How an argument is passed. The variants are those of `adapters/mkl/src/cxx/arguments.rs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Value,
    ValueOrPointer,
    Pointer,
    Table,
    Span,
    SpanOfPointers,
    Mode,
}

/// A parameter's way of passing and its element type, unless we cannot read such a parameter.
pub fn classify(parameter: &str) -> Option<(Passing, &'static str)> {
    let inside = |start, end| parameter.strip_prefix(start)?.rsplit_once(end);
    let (passing, element) = if parameter == "blas::compute_mode" {
        (Passing::Mode, "long")
    } else if parameter.starts_with("sparse::matrix_handle*") {
        (Passing::Pointer, "unsigned char")
    } else if let Some((element, _)) = inside("value_or_pointer<", '>') {
        (Passing::ValueOrPointer, element)
    } else if let Some((element, _)) = inside("span<", ',') {
        match element.strip_suffix('*') {
            Some(element) => (Passing::SpanOfPointers, element),
            None => (Passing::Span, element),
        }
    } else if let Some(element) = parameter.strip_suffix("**") {
        (Passing::Table, element)
    } else if let Some(element) = parameter.strip_suffix('*') {
        (Passing::Pointer, element)
    } else {
        (Passing::Value, parameter)
    };
    if is_among(element, FLAGS) {
        return Some((passing, "U8"));
    }
    let (_, name) = TYPES.iter().find(|(in_cxx, _)| *in_cxx == element)?;
    Some((passing, name))
}
