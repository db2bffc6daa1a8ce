//! Events inside command buffers: those that a command waits for, and those that it signals.

use super::command_buffer::{Recording, create};
use super::*;
use ur_conformance::calls::list_pointer;

cases!(
    a_command_waits_for_an_event,
    a_command_signals_each_run,
    a_signal_does_not_wait_for_later_commands,
    one_command_buffer_waits_for_another,
    events_can_be_replaced,
    bad_replacements_are_refused
);

/// A recorded copy of one `i32`, with the event that it signals.
struct Copied {
    sync_point: u32,
    event: ur_event_handle_t,
    /// This is null unless the command buffer can be updated.
    command: ur_exp_command_buffer_command_handle_t,
}

fn append_copy(
    commands: ur_exp_command_buffer_handle_t,
    recording: Recording,
    [to, from]: [Pointer; 2],
    after: &[ur_event_handle_t],
) -> Copied {
    let mut copied = Copied {
        sync_point: 0,
        event: Default::default(),
        command: Default::default(),
    };
    let command = match recording {
        Recording::Updatable => &raw mut copied.command,
        _ => null_mut(),
    };
    ok!(urCommandBufferAppendUSMMemcpyExp(
        commands,
        to.raw(),
        from.raw(),
        4,
        0,
        null(),
        after.len() as u32,
        list_pointer(after),
        &mut copied.sync_point,
        &mut copied.event,
        command
    ));
    copied
}

/// A new command buffer, and three words of device memory that hold 0.
fn begin(rig: &Rig, recording: Recording) -> (ur_exp_command_buffer_handle_t, [Pointer; 3]) {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_EVENT_SUPPORT_EXP);
    (create(rig, recording), [(); 3].map(|()| rig.upload(&[0])))
}

fn a_command_waits_for_an_event(rig: &Rig) {
    for recording in [Recording::InOrder, Recording::OutOfOrder] {
        let (commands, [source, target, _]) = begin(rig, recording);
        let add_digit = rig.affine(target, 1, 10, 2);
        let written = rig.slow(source, 4).on(rig.new_queue(IN_ORDER)).event();
        let copied = append_copy(commands, recording, [target, source], &[written]);
        add_digit.append_after(commands, &[copied.sync_point]);
        ok!(urCommandBufferFinalizeExp(commands));
        // The command buffer keeps what it needs.
        ok!(urEventRelease(written));
        ok!(urEventRelease(copied.event));
        enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
        rig.holds(target, &[42]);
    }
}

fn a_command_signals_each_run(rig: &Rig) {
    let (commands, [source, target, _]) = begin(rig, Recording::InOrder);
    let add_digit = rig.affine(target, 1, 10, 2);
    rig.slow(source, 4).append(commands);
    let copied = append_copy(commands, Recording::InOrder, [target, source], &[]);
    ok!(urCommandBufferFinalizeExp(commands));
    ask!(urEventGetInfo(copied.event, UR_EVENT_INFO_COMMAND_TYPE)).is(UR_COMMAND_USM_MEMCPY);

    let queue = rig.new_queue(IN_ORDER);
    for _ in 0..2 {
        enqueue!(urEnqueueCommandBufferExp(queue, commands));
        add_digit.clone().after(copied.event).run();
        rig.holds(target, &[42]);
    }
    enqueue!(urEnqueueCommandBufferExp(queue, commands));
    ok!(urCommandBufferReleaseExp(commands));
    wait(copied.event);
    rig.holds(target, &[4]);
}

/// A command that waits for the host holds up no signal that does not depend on it, even one that
/// was appended later.
fn a_signal_does_not_wait_for_later_commands(rig: &Rig) {
    let recording = Recording::OutOfOrder;
    let (commands, [source, held, free]) = begin(rig, recording);
    wait(rig.affine(source, 1, 0, 42).event());
    let gate = Gate::close(rig, rig.new_queue(IN_ORDER));
    let late = append_copy(commands, recording, [held, source], &[gate.event]);
    let early = append_copy(commands, recording, [free, source], &[]);
    ok!(urCommandBufferFinalizeExp(commands));

    let run = event!(urEnqueueCommandBufferExp(rig.new_queue(IN_ORDER), commands));
    wait(early.event);
    assert!(!is_complete(late.event) && !is_complete(run));
    gate.open();
    wait(run);
    rig.holds(held, &[42]);
    rig.holds(free, &[42]);
}

fn one_command_buffer_waits_for_another(rig: &Rig) {
    let recording = Recording::InOrder;
    let (first, [source, middle, target]) = begin(rig, recording);
    rig.slow(rig.allocate(4), 0).append(first);
    rig.affine(source, 1, 1, 21).append(first);
    let copied = append_copy(first, recording, [middle, source], &[]);
    ok!(urCommandBufferFinalizeExp(first));
    let second = create(rig, recording);
    append_copy(second, recording, [target, middle], &[copied.event]);
    ok!(urCommandBufferFinalizeExp(second));

    let queue = rig.new_queue(IN_ORDER);
    for expected in [21, 42] {
        enqueue!(urEnqueueCommandBufferExp(queue, first));
        enqueue!(urEnqueueCommandBufferExp(rig.queue, second));
        rig.holds(target, &[expected]);
    }
}

/// The event that has been replaced keeps standing for the run that last signalled it.
fn events_can_be_replaced(rig: &Rig) {
    let recording = Recording::Updatable;
    let (commands, [source, target, _]) = begin(rig, recording);
    let other_queue = rig.new_queue(IN_ORDER);
    let second_write = rig.slow(source, 2).on(other_queue);
    let written = rig.slow(source, 1).on(other_queue).event();
    let copied = append_copy(commands, recording, [target, source], &[written]);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(target, &[1]);

    let gate = Gate::close(rig, other_queue);
    let written = second_write.event();
    ok!(urCommandBufferUpdateWaitEventsExp(
        copied.command,
        1,
        &written
    ));
    let signalled = make!(urCommandBufferUpdateSignalEventExp(copied.command));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    assert!(is_complete(copied.event) && !is_complete(signalled));
    gate.open();
    wait(signalled);
    rig.holds(target, &[2]);
}

fn bad_replacements_are_refused(rig: &Rig) {
    let out_of_turn = UR_RESULT_ERROR_INVALID_OPERATION;
    let recording = Recording::Updatable;
    let (commands, [source, target, _]) = begin(rig, recording);
    let marker = event!(urEnqueueEventsWait(rig.queue));
    let copy = append_copy(commands, recording, [target, source], &[marker]).command;
    let launch = rig.affine(target, 1, 1, 1).append_updatable(commands, &[]);
    let signalled = &mut Default::default();
    fails!(
        out_of_turn,
        urCommandBufferUpdateSignalEventExp(copy, signalled)
    );
    fails!(
        out_of_turn,
        urCommandBufferUpdateWaitEventsExp(copy, 1, &marker)
    );

    ok!(urCommandBufferFinalizeExp(commands));
    let message = fails!(
        out_of_turn,
        urCommandBufferUpdateSignalEventExp(launch, signalled)
    );
    mentions(message, "signals no event");
    fails!(
        UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
        urCommandBufferUpdateWaitEventsExp(copy, 2, [marker; 2].as_ptr())
    );
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(target, &[1]);
}
