//! Malformed, oversized and unsupported modules get a quick error.

use spirv::Op;
use ur_spirv::{Dialect, MODULE_BYTES, Module, translate};

const BUILTINS: &[u8] =
    include_bytes!("../../../conformance/programs/kernels/generated/builtins.spv");
const IMAGES: &[u8] = include_bytes!("../../../conformance/programs/kernels/generated/images.spv");
const WITHOUT_GENERIC: Dialect = Dialect::OpenCl {
    has_generic_space: false,
    has_sub_groups: false,
    most_sub_groups: 64,
};

fn source(bytes: &[u8], dialect: Dialect) -> Result<String, String> {
    let translation = Module::new(bytes).and_then(|module| translate(&[module], dialect));
    translation
        .map(|translation| translation.source)
        .map_err(|error| error.to_string())
}

type Line = (Op, Vec<u32>);

/// `%1` is `void`, `%2` a function type, `%3` an integer type, `%4` its 1, and `%5` the kernel `name`.
fn module(name: &[u8; 4], globals: Vec<Line>, body: Vec<Line>) -> Vec<u8> {
    let start = [
        (Op::EntryPoint, vec![6, 5, u32::from_le_bytes(*name), 0]),
        (Op::TypeVoid, vec![1]),
        (Op::TypeFunction, vec![2, 1]),
        (Op::TypeInt, vec![3, 32, 0]),
        (Op::Constant, vec![3, 4, 1]),
    ];
    let head = [(Op::Function, vec![1, 5, 0, 2]), (Op::Label, vec![6])];
    let lines = start
        .into_iter()
        .chain(globals)
        .chain(head)
        .chain(body)
        .chain([(Op::Return, vec![]), (Op::FunctionEnd, vec![])]);
    let words = lines.flat_map(|(op, operands)| {
        [op as u32 | (operands.len() as u32 + 1) << 16]
            .into_iter()
            .chain(operands)
    });
    [spirv::MAGIC_NUMBER, 0x10000, 0, 100_000, 0]
        .into_iter()
        .chain(words)
        .flat_map(u32::to_le_bytes)
        .collect()
}

#[track_caller]
fn refuses(globals: Vec<Line>, body: Vec<Line>, cause: &str) {
    let error = source(&module(b"work", globals, body), WITHOUT_GENERIC).unwrap_err();
    assert!(
        error.starts_with("cannot translate the kernel \"work\": ") && error.contains(cause),
        "{error}"
    );
}

#[test]
fn an_error_names_the_instruction_and_the_kernel() {
    refuses(
        vec![],
        vec![(Op::GetDefaultQueue, vec![3, 10])],
        "OpGetDefaultQueue is not supported",
    );
    refuses(
        vec![],
        vec![(Op::IAdd, vec![3, 10, 4])],
        "the operands of OpIAdd do not fit",
    );
    refuses(
        vec![],
        vec![(Op::FunctionCall, vec![1, 10, 5])],
        "a function calls itself",
    );
}

#[test]
fn each_limit_is_named() {
    let nested = |count: u32, members| {
        Vec::from_iter((0..count).map(|at| {
            (
                Op::TypeStruct,
                [
                    vec![10 + at],
                    vec![if at == 0 { 3 } else { 9 + at }; members],
                ]
                .concat(),
            )
        }))
    };
    refuses(
        nested(100, 1),
        vec![(Op::Undef, vec![109, 200])],
        "nest more than 64 deep",
    );
    refuses(
        nested(30, 2),
        vec![(Op::Undef, vec![39, 200])],
        "more than 4096 components",
    );
    refuses(nested(50, 2), vec![(Op::Undef, vec![59, 200])], "1 TiB");
    let copies = (0..10_000).map(|at| (Op::CopyObject, vec![21, 201 + at, 200]));
    refuses(
        nested(12, 2),
        [(Op::Undef, vec![21, 200])]
            .into_iter()
            .chain(copies)
            .collect(),
        "limit of 64 MiB",
    );
    assert!(
        source(&vec![0; MODULE_BYTES + 4], Dialect::Cuda)
            .unwrap_err()
            .contains("limit of 64 MiB")
    );
}

/// `count` blocks that each go on to the next or branch to `other(index)`, and then the block of
/// the kernel's return. A block's label is 1000 more than its index.
fn chain(count: u32, other: impl Fn(u32) -> u32) -> (Vec<Line>, Vec<Line>) {
    let globals = vec![
        (Op::TypeBool, vec![10]),
        (Op::TypePointer, vec![11, 5, 3]),
        (Op::Variable, vec![11, 12, 5]),
    ];
    let mut body = vec![
        (Op::Load, vec![3, 13, 12]),
        (Op::IEqual, vec![10, 14, 13, 4]),
        (Op::Branch, vec![1000]),
    ];
    for index in 0..count {
        body.push((Op::Label, vec![1000 + index]));
        body.push((
            Op::BranchConditional,
            vec![14, 1001 + index, 1000 + other(index)],
        ));
    }
    body.push((Op::Label, vec![1000 + count]));
    (globals, body)
}

/// An analysis that took quadratic time or recursed would not get through these.
#[test]
fn long_control_flow_is_translated_or_refused() {
    const BLOCKS: u32 = 90_000;
    let (globals, early_exits) = chain(BLOCKS, |_| BLOCKS);
    let text = source(&module(b"work", globals, early_exits), Dialect::Cuda).unwrap();
    assert!(text.matches("if (").count() >= BLOCKS as usize);

    let (globals, nested_loops) = chain(BLOCKS, |index| index.min(BLOCKS - 1 - index));
    refuses(globals, nested_loops, "more than 4000000 blocks");
}

#[test]
fn a_kernel_s_name_never_reaches_the_source() {
    assert!(
        !source(&module(b"_Z;@", vec![], vec![]), Dialect::Cuda)
            .unwrap()
            .contains("_Z;")
    );
}

#[test]
fn a_packed_program_keeps_its_constants() {
    let mut module = Module::new(include_bytes!(
        "../../../conformance/programs/kernels/generated/constant.spv"
    ))
    .unwrap();
    assert!(module.specialize(22, &[1]).is_err());
    module.specialize(21, &123_456u32.to_le_bytes()).unwrap();
    let packed = Module::pack(&[module, Module::new(BUILTINS).unwrap()]);
    let translation = translate(&Module::unpack(&packed).unwrap().unwrap(), Dialect::Cuda).unwrap();
    assert!(translation.source.contains("123456u") && translation.kernels.len() == 5);
    assert!(
        Module::unpack(&packed[..packed.len() - 1])
            .unwrap()
            .is_err()
    );
}

/// Changes a few words of a module, mostly to small numbers, which are valid as ids and opcodes.
fn damaged(module: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = module.to_vec();
    let (words, _) = bytes.as_chunks_mut();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(5..words.len());
        let old = u32::from_le_bytes(words[at]);
        let choices = [
            random.u32(..8),
            random.u32(..600),
            random.u32(..),
            u32::MAX,
            old.wrapping_add(1),
            old.wrapping_sub(1),
            u32::from_le_bytes(words[random.usize(5..words.len())]),
        ];
        words[at] = choices[random.usize(..choices.len())].to_le_bytes();
    }
    if random.u8(..10) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
    bytes
}

/// `DAMAGE_ROUNDS` sets how often each module is damaged.
#[test]
fn damage_never_panics() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(150, |text| text.parse().unwrap());
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../conformance/programs/spvasm/generated"
    );
    let mut files: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    let mut modules: Vec<_> = files
        .iter()
        .map(|file| std::fs::read(file).unwrap())
        .collect();
    modules.extend([BUILTINS.into(), IMAGES.into()]);

    let mut random = fastrand::Rng::with_seed(6);
    let mut translated = 0;
    for module in &modules {
        for round in 0..rounds {
            let dialect = [Dialect::Cuda, WITHOUT_GENERIC][round % 2];
            translated += usize::from(source(&damaged(module, &mut random), dialect).is_ok());
        }
    }
    // Much of the damage must get past the reader, or the passes and the writers go untested.
    let tried = rounds * modules.len();
    assert!(
        (tried / 20..tried / 2).contains(&translated),
        "{translated} of {tried}"
    );
}
