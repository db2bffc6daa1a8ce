//! SPIR-V, whether the driver compiles it or the adapter translates it.

use super::*;

cases!(
    conversions_round_and_saturate,
    vectors_and_halves_work,
    packed_structs_and_calls_work,
    groups_copy_and_count
);

/// Launches a kernel of `kernels/builtins.cl`, after `prepare` has had its say.
fn holds(rig: &Rig, name: &CStr, prepare: impl FnOnce(Launch) -> Launch) {
    if !rig.takes_spirv() {
        skip("the device takes no SPIR-V");
    }
    let (program, wrong) =
        (rig.build(include_bytes!("../../../../kernels/generated/builtins.spv")), rig.buffer(&[0]));
    prepare(rig.launch(make!(urKernelCreate(program, name.as_ptr())), [Arg::Buffer(wrong), 1.into()])).run();
    assert_eq!(rig.read::<i32>(wrong), [0], "that line of builtins.cl fails");
}

fn conversions_round_and_saturate(rig: &Rig) {
    holds(rig, c"conversions", |launch| launch);
}

fn vectors_and_halves_work(rig: &Rig) {
    holds(rig, c"vectors", |launch| launch);
}

fn packed_structs_and_calls_work(rig: &Rig) {
    holds(rig, c"layouts", |launch| launch);
}

fn groups_copy_and_count(rig: &Rig) {
    holds(rig, c"groups", |mut launch| {
        launch.arguments.push(Arg::Buffer(rig.buffer(&Vec::from_iter(0..128))));
        Launch { offset: vec![5], ..launch.over(&[64]).in_groups(&[64]) }
    });
}
