#![no_main]

use ur_spirv::{Dialect, Module, translate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let plain = Dialect::OpenCl {
        has_generic_space: false,
        has_sub_groups: false,
        most_sub_groups: 64,
    };
    if let Ok(modules) =
        Module::unpack(bytes).unwrap_or_else(|| Module::new(bytes).map(|module| vec![module]))
    {
        let _ = [Dialect::Cuda, plain].map(|dialect| translate(&modules, dialect));
    }
});
