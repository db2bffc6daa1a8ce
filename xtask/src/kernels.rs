//! `cargo xtask kernels`: compiles `conformance/programs/kernels` to SPIR-V and PTX, and assembles
//! `conformance/programs/spvasm`. It also compiles the kernels of `adapters/mkl`.
//!
//! The results are committed, so that users need none of these tools. `kernels.c` holds several
//! modules, and the macro `MODULE_NAME` picks one.

use crate::tools::{self, COMPILER_RELEASE};
use anyhow::{Result, ensure};
use std::path::Path;
use xshell::{Cmd, Shell, cmd};

const FOLDER: &str = "conformance/programs/kernels";
const MKL_FOLDER: &str = "adapters/mkl/kernels";
const ASSEMBLY_FOLDER: &str = "conformance/programs/spvasm";

#[derive(clap::Args)]
pub struct Options {
    /// Fail instead if one is out of date
    #[arg(long)]
    check: bool,
}

struct Module {
    name: &'static str,
    source: &'static str,
    opencl_standard: &'static str,
    has_spirv: bool,
    has_ptx: bool,
}

impl Module {
    const fn spirv_only(name: &'static str) -> Self {
        Self {
            name,
            source: "kernels.c",
            opencl_standard: "CL1.2",
            has_spirv: true,
            has_ptx: false,
        }
    }

    const fn with_ptx(name: &'static str) -> Self {
        Self {
            has_ptx: true,
            ..Self::spirv_only(name)
        }
    }
}

const MODULES: &[Module] = &[
    Module::with_ptx("basic"),
    Module::with_ptx("caller"),
    Module::with_ptx("callee"),
    Module::with_ptx("image"),
    Module::spirv_only("constant"),
    // Variables at program scope came with OpenCL C 2.0.
    Module {
        opencl_standard: "CL2.0",
        ..Module::spirv_only("variable")
    },
    Module {
        source: "builtins.cl",
        ..Module::spirv_only("builtins")
    },
    Module {
        source: "launches.cl",
        opencl_standard: "CL2.0",
        ..Module::spirv_only("launches")
    },
    Module {
        source: "launches.cl",
        opencl_standard: "CL2.0",
        ..Module::spirv_only("large_local")
    },
    Module {
        source: "launches.cl",
        ..Module::spirv_only("large_parameter")
    },
    Module {
        source: "launches.cl",
        opencl_standard: "CL2.0",
        ..Module::spirv_only("refused")
    },
    Module {
        source: "images.cl",
        ..Module::spirv_only("images")
    },
    Module {
        source: "bindless.c",
        has_spirv: false,
        ..Module::with_ptx("bindless")
    },
];

pub fn compile(sh: &Shell, options: &Options) -> Result<()> {
    tools::install_sycl(sh)?;
    let assembler = tools::install_assembler(sh)?;
    let update = |path: String, image: Vec<u8>| -> Result<()> {
        if !sh.read_binary_file(&path).is_ok_and(|old| old == image) {
            ensure!(
                !options.check,
                "{path} is out of date: run `cargo xtask kernels`"
            );
            sh.write_file(path, image)?;
        }
        Ok(())
    };
    for module in MODULES {
        let stem = format!("{FOLDER}/generated/{}", module.name);
        if module.has_spirv {
            update(format!("{stem}.spv"), to_spirv(sh, module)?)?;
        }
        if module.has_ptx {
            let source = Path::new(FOLDER).join(module.source);
            update(format!("{stem}.ptx"), to_ptx(clang(sh, module), &source)?)?;
        }
    }
    update(
        format!("{MKL_FOLDER}/generated/helpers.ptx"),
        mkl_helpers(sh)?,
    )?;
    for source in sh.read_dir(ASSEMBLY_FOLDER)? {
        if source.extension() == Some("spvasm".as_ref()) {
            let name = source.file_stem().unwrap_or_default().display();
            let path = format!("{ASSEMBLY_FOLDER}/generated/{name}.spv");
            update(path, assemble(sh, &assembler, &source)?)?;
        }
    }
    Ok(())
}

/// Users' drivers compile this PTX, so NVIDIA's assembler must take it.
fn mkl_helpers(sh: &Shell) -> Result<Vec<u8>> {
    // Jump tables came with a later version of PTX than the oldest GPUs need.
    let flags = ["-O2", "-fno-ident", "-ffp-contract=off", "-fno-jump-tables"];
    let source = Path::new(MKL_FOLDER).join("helpers.c");
    let ptx = to_ptx(llvm_tool(sh, "clang").args(flags), &source)?;
    let scratch = sh.create_temp_dir()?;
    let file = scratch.path().join("helpers.ptx");
    sh.write_file(&file, &ptx)?;
    let ptxas = tools::prefix(COMPILER_RELEASE).join("bin/ptxas");
    cmd!(sh, "{ptxas} --gpu-name sm_90 {file} -o {file}.cubin")
        .quiet()
        .run()?;
    Ok(ptx)
}

/// The assembler takes the module's version from the comment `; Version:` at its head.
fn assemble(sh: &Shell, assembler: &Path, source: &Path) -> Result<Vec<u8>> {
    let scratch = sh.create_temp_dir()?;
    let spirv = scratch.path().join("module.spv");
    cmd!(sh, "{assembler} {source} -o {spirv}").quiet().run()?;
    Ok(sh.read_binary_file(spirv)?)
}

fn llvm_tool<'a>(sh: &'a Shell, name: &str) -> Cmd<'a> {
    let tools = tools::prefix(COMPILER_RELEASE).join("bin/compiler");
    sh.cmd(tools.join(name)).quiet()
}

fn clang<'a>(sh: &'a Shell, module: &Module) -> Cmd<'a> {
    llvm_tool(sh, "clang")
        .args(["-O1", "-fno-ident"])
        .arg(format!("-DMODULE_{}", module.name))
}

fn to_spirv(sh: &Shell, module: &Module) -> Result<Vec<u8>> {
    let scratch = sh.create_temp_dir()?;
    let bitcode = scratch.path().join("module.bc");
    let spirv = scratch.path().join("module.spv");
    clang(sh, module)
        .args(["--target=spir64", "-xcl", "-c", "-emit-llvm"])
        .arg(format!("-cl-std={}", module.opencl_standard))
        .arg(format!("{FOLDER}/{}", module.source))
        .arg("-o")
        .arg(&bitcode)
        .run()?;
    llvm_tool(sh, "llvm-spirv")
        .arg("--spirv-max-version=1.1")
        .arg(&bitcode)
        .arg("-o")
        .arg(&spirv)
        .run()?;
    Ok(sh.read_binary_file(spirv)?)
}

fn to_ptx(clang: Cmd, source: &Path) -> Result<Vec<u8>> {
    let ptx = clang
        .args(["--target=nvptx64-nvidia-cuda", "-march=sm_52", "-S", "-o-"])
        .arg(source)
        .read()?;
    let source = source.file_name().unwrap_or_default().display();
    let header = format!("// Generated by `cargo xtask kernels` from {source}. Do not edit.");
    Ok(format!("{header}\n{ptx}\n").into_bytes())
}
