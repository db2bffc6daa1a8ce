//! Changing what is built already: linking programs dynamically, and specializing one kernel.

use super::program::output_of;
use super::*;

cases!(
    built_programs_call_each_other,
    a_missing_function_fails_the_link,
    one_kernel_takes_a_constant,
    bad_constants_change_nothing
);

fn build_incomplete(rig: &Rig, module: Module) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_DYNAMIC_LINK_SUPPORT_EXP);
    let program = rig.program_from(&rig.image(module));
    let flags = UR_EXP_PROGRAM_FLAG_ALLOW_UNRESOLVED_SYMBOLS;
    let mut device = rig.device;
    ok!(urProgramBuildExp(program, 1, &mut device, flags, null()));
    program
}

/// The callee serves a second caller too, and both outlive it.
fn built_programs_call_each_other(rig: &Rig) {
    let callee = build_incomplete(rig, Module::Callee);
    let callers = [(); 2].map(|()| build_incomplete(rig, Module::Caller));
    for caller in callers {
        ok!(urProgramDynamicLinkExp(
            rig.context,
            2,
            [caller, callee].as_ptr()
        ));
    }
    ok!(urProgramRelease(callee));
    for caller in callers {
        assert_eq!(output_of(rig, caller, c"call", 14), 42);
    }
}

/// The program can still be linked with what it lacks.
fn a_missing_function_fails_the_link(rig: &Rig) {
    let caller = build_incomplete(rig, Module::Caller);
    fails!(
        UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        urProgramDynamicLinkExp(rig.context, 1, &caller)
    );
    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urProgramDynamicLinkExp(rig.context, 0, &caller)
    );
    let both = [build_incomplete(rig, Module::Callee), caller];
    ok!(urProgramDynamicLinkExp(rig.context, 2, both.as_ptr()));
    assert_eq!(output_of(rig, caller, c"call", 14), 42);
}

/// The module's constant has this ID, and is 7 unless it is set.
const CONSTANT_ID: u32 = 21;

fn try_specialize<T>(kernel: ur_kernel_handle_t, id: u32, value: T) -> ur_result_t {
    let constant = ur_specialization_constant_info_t {
        id,
        size: size_of::<T>(),
        pValue: (&raw const value).cast(),
    };
    call!(urKernelSetSpecializationConstants(kernel, 1, &constant))
}

/// A launch of a new kernel that writes its constant to a buffer, which the kernel stores.
fn launch_with_constant(rig: &Rig, program: ur_program_handle_t) -> (Launch, ur_mem_handle_t) {
    let kernel = make!(urKernelCreate(program, c"specialized".as_ptr()));
    let out = rig.buffer(&[0]);
    ok!(urKernelSetArgMemObj(kernel, 0, null(), out));
    kernel::set_int(kernel, 1, 0);
    kernel::set_int(kernel, 2, 0);
    (rig.launch(kernel, []), out)
}

fn build_with_constant(rig: &Rig) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_KERNEL_SET_SPECIALIZATION_CONSTANTS);
    rig.build(&rig.image(Module::Constant))
}

/// Other kernels of the program keep their value, and so does a launch that has been recorded.
fn one_kernel_takes_a_constant(rig: &Rig) {
    let program = build_with_constant(rig);
    let (launch, out) = launch_with_constant(rig, program);
    let commands = command_buffer::create(rig, command_buffer::Recording::InOrder);
    for value in [42, 43] {
        let result = try_specialize(launch.kernel, CONSTANT_ID, value);
        assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
        launch.run();
        assert_eq!(rig.read::<i32>(out), [value]);
        if value == 42 {
            launch.append(commands);
        }
    }
    ask!(urKernelGetInfo(launch.kernel, UR_KERNEL_INFO_PROGRAM)).is(program);
    assert_eq!(output_of(rig, program, c"specialized", 0), 7);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    assert_eq!(rig.read::<i32>(out), [42]);
}

fn bad_constants_change_nothing(rig: &Rig) {
    let (launch, out) = launch_with_constant(rig, build_with_constant(rig));
    let unknown = try_specialize(launch.kernel, CONSTANT_ID + 1, 42);
    assert_eq!(unknown, UR_RESULT_ERROR_INVALID_SPEC_ID);
    let too_short = try_specialize(launch.kernel, CONSTANT_ID, 42i16);
    assert_eq!(too_short, UR_RESULT_ERROR_INVALID_VALUE);
    launch.run();
    assert_eq!(rig.read::<i32>(out), [7]);
}
