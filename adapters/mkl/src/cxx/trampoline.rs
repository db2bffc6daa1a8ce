//! The code that every entry point runs first, whatever its parameters are.
//!
//! An entry point only notes its index and jumps to the trampoline, which saves the argument
//! registers and calls a function in Rust. That serves the call, or names a function to jump to
//! with the registers and the stack as they were: oneMKL's own, or the one that throws an
//! exception.

/// The registers that may hold arguments, as the entry point has saved them. It restores them
/// before it goes on to another function, or returns.
#[repr(C)]
pub struct Registers {
    /// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
    pub integers: [usize; 6],
    /// The low halves of `xmm0` to `xmm7`.
    pub(super) floats: [usize; 8],
    /// A result, or how many of those a variadic call uses.
    pub rax: usize,
}

/// Defines the trampoline `$name`. `$dispatch` gets the registers, the stack's arguments and the
/// entry point's index. It returns the function to jump to, or 0 to return to the caller.
macro_rules! trampoline {
    ($name:ident => $dispatch:ident) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 120",
                ".cfi_def_cfa_offset 128",
                "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
                ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
                r"movq qword ptr [rsp + 48 + 8 * \index], xmm\index",
                ".endr",
                "mov [rsp + 112], rax",
                "mov rdi, rsp",
                "lea rsi, [rsp + 128]",
                "mov edx, r11d",
                "call {dispatch}",
                "mov r11, rax",
                "mov rdi, [rsp]; mov rsi, [rsp + 8]; mov rdx, [rsp + 16]",
                "mov rcx, [rsp + 24]; mov r8, [rsp + 32]; mov r9, [rsp + 40]",
                ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
                r"movq xmm\index, qword ptr [rsp + 48 + 8 * \index]",
                ".endr",
                "mov rax, [rsp + 112]",
                "add rsp, 120",
                ".cfi_def_cfa_offset 8",
                "test r11, r11",
                "jz 2f",
                "jmp r11",
                "2: ret",
                ".cfi_endproc",
                dispatch = sym $dispatch,
            )
        }
    };
}

/// Exports a symbol that jumps to a trampoline with this index. No call passes anything in `r11`.
macro_rules! entry_point {
    ($symbol:literal, $index:literal => $trampoline:ident) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn entry_point() {
        std::arch::naked_asm!(concat!("mov r11d, ", $index), "jmp {}", sym $trampoline)
            }
        };
    };
}

pub(crate) use {entry_point, trampoline};
