//! Intel's CPU driver keeps its worker threads, however late they let go of a released queue.

use crate::support::*;

tests!(none_is_lost_to_a_released_queue_and_context);

/// A worker frees memory between completing a command and letting go of its queue. A pause there stands in for a busy machine.
const SLOW_WORKERS: &str = "#define _GNU_SOURCE\n#include <unistd.h>\nvoid __libc_free(void *);\n\
    void free(void *block) { if (gettid() != getpid()) usleep(2000); __libc_free(block); }";

/// Polling leaves the copy to a worker, where a wait could run it on this thread.
fn copy_on_a_worker(rig: &Rig, queue: ur_queue_handle_t) {
    let data = rig.allocate(8);
    let event = event!(urEnqueueUSMMemcpy(
        queue,
        false.into(),
        data.raw(),
        data.plus(4).raw(),
        4
    ));
    eventually(|| is_complete(event));
    ok!(urEventRelease(event));
    rig.free(data);
}

fn release_queues_and_their_contexts() {
    let target = open()[0];
    // With one round for each core, the last copy would find no worker left.
    for _ in 0..std::thread::available_parallelism().unwrap().get() {
        for order in [
            UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE,
            ur_queue_flags_t::NONE,
        ] {
            let rig = Rig::new(target);
            let queue = rig.new_queue(order);
            copy_on_a_worker(&rig, queue);
            ok!(urQueueRelease(queue));
            ok!(urQueueRelease(rig.queue));
            ok!(urContextRelease(rig.context));
        }
    }
    let rig = Rig::new(target);
    copy_on_a_worker(&rig, rig.queue);
}

fn none_is_lost_to_a_released_queue_and_context() {
    let folder = scratch();
    let library = compile(
        folder.path().join("slow_workers.so"),
        "-shared -fPIC",
        SLOW_WORKERS,
    );
    child(release_queues_and_their_contexts)
        .on(Driver::Intel)
        .env("LD_PRELOAD", library)
        .succeeds();
}
