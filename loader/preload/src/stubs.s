# The exports of libur_preload.so, for x86-64. `cargo xtask dist` adds a `stub` line for each
# function of the API and of oneMKL. No argument is passed in r10 or r11, so they are free.

        .section .note.GNU-stack, "", @progbits
        .text

# Exports a function of the Rust code under another name.
        .macro export name, function
        .globl \name
        .type \name, @function
\name:  jmp \function
        .size \name, . - \name
        .endm

        export __gmon_start__, ur_preload_library_starts
        export __asan_default_options, ur_preload_asan_options
        export urxPreloadPrepare, ur_preload_prepare

# Rust's panics want an unwinder. A shared libgcc_s would take the place of a newer one that the
# program brings, and a static one needs glibc 2.35. No panic may leave this library, so it aborts.
        .macro unwinder names:vararg
        .irp name, \names
        .globl _Unwind_\name
        .hidden _Unwind_\name
_Unwind_\name:
        .endr
        jmp abort@PLT
        .endm

        unwinder Backtrace, DeleteException, RaiseException, Resume, SetGR, SetIP, GetIP, GetIPInfo
        unwinder GetDataRelBase, GetLanguageSpecificData, GetRegionStart, GetTextRelBase

# The slots lie between these two labels. They start as zeroes, so loading relocates none of them.
        .bss 0
        .balign 8
first_slot:
        .bss 1
end_of_slots:
        .text

# Exports a function that jumps to the address in its slot.
        .macro stub name
        .bss 0
1:      .zero 8
        .text
        .balign 16
        .globl \name
        .type \name, @function
\name:
2:      mov 1b(%rip), %r11
        test %r11, %r11
        jz 3f
        jmp *%r11
3:      lea 2b(%rip), %r10
        lea 1b(%rip), %r11
        jmp bind_and_jump
        .size \name, . - \name
        .endm

# Calls ur_preload_bind with the stub in r10 and its slot in r11, and jumps to what it returns. The
# registers that may hold arguments are kept on the stack, which is then aligned for a call.
bind_and_jump:
        .cfi_startproc
        .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
        push %\register
        .cfi_adjust_cfa_offset 8
        .endr
        sub $128, %rsp
        .cfi_adjust_cfa_offset 128
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        movups %xmm\number, 16 * \number(%rsp)
        .endr

        mov %r10, %rdi
        mov %r11, %rsi
        call ur_preload_bind
        mov %rax, %r11

        .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        movups 16 * \number(%rsp), %xmm\number
        .endr
        add $128, %rsp
        .cfi_adjust_cfa_offset -128
        .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
        pop %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp *%r11
        .cfi_endproc

# Empties the slots a whole word at a time, since another thread may be reading one.
        .globl ur_preload_forget
        .hidden ur_preload_forget
ur_preload_forget:
        lea first_slot(%rip), %rax
        lea end_of_slots(%rip), %rcx
1:      movq $0, (%rax)
        add $8, %rax
        cmp %rcx, %rax
        jb 1b
        ret
