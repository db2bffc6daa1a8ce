//! Intel's CPU driver keeps its worker threads, however late they let go of a released queue.
//!
//! That driver loses a worker if an out-of-order queue is released while the worker still holds it,
//! and the OpenCL adapter works around that. The test slows the workers down so that the fault
//! would strike in every round. With no worker left, the last copy would never complete.

use crate::support::*;

tests!(none_is_lost_to_a_released_queue_and_context);

/// A worker frees memory between completing a command and letting go of its queue. A pause there
/// stands in for a busy machine.
const SLOW_WORKERS: &str = "
    #define _GNU_SOURCE
    #include <unistd.h>
    void __libc_free(void *);
    void free(void *block) {
      if (gettid() != getpid()) usleep(2000);
      __libc_free(block);
    }";

fn copy_on_a_worker(rig: &Rig, queue: ur_queue_handle_t) {
    let data = rig.allocate(8);
    let source = data.plus(4).raw();
    let event = event!(urEnqueueUSMMemcpy(
        queue,
        false.into(),
        data.raw(),
        source,
        4
    ));
    // Polling leaves the copy to a worker. A wait could run it on this thread.
    eventually(|| is_complete(event));
    ok!(urEventRelease(event));
    rig.free(data);
}

fn release_queues_and_their_contexts() {
    let target = open()[0];
    // The driver has at most one worker for each core.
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
    let library = folder.path().join("slow_workers.so");
    child(release_queues_and_their_contexts)
        .on(Driver::Intel)
        .env(
            "LD_PRELOAD",
            compile(library, "-shared -fPIC", SLOW_WORKERS),
        )
        .succeeds();
}
