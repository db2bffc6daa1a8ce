//! Memory on the fake CUDA driver's two small GPUs: where it lies, and when it comes back.
//!
//! The GPUs are so small that two large blocks do not fit on one. So an allocation succeeds only if
//! the runtime has given the earlier block back, or has put it on the other GPU.

use crate::fake_cuda::{live_resources, on_fake_cuda, open_both_gpus};
use crate::support::*;
use std::sync::mpsc;

tests!(
    cached_memory_goes_back_before_an_allocation_fails,
    an_allocation_waits_for_memory_that_is_on_its_way_back,
    frees_past_the_bound_pass_a_host_task,
    shared_memory_beyond_the_free_memory_needs_an_opt_in,
    each_gpu_counts_its_own_shared_memory,
    a_buffer_lies_where_it_is_used,
    halves_of_a_buffer_are_written_on_two_gpus_at_once,
    a_driver_s_callback_cannot_free_a_block_for_reuse
);

/// The memory of each GPU, as in `fake.h`.
const GPU_BYTES: usize = 64 << 20;
const HALF_A_GPU: usize = GPU_BYTES / 2;
const MOST_OF_A_GPU: usize = GPU_BYTES / 4 * 3;

/// A launch that multiplies the first `count` integers of a buffer by 10, and adds `term`.
fn affine_on(rig: &Rig, buffer: ur_mem_handle_t, count: usize, term: i32) -> Launch {
    let arguments = [Arg::Buffer(buffer), 10.into(), term.into()];
    rig.launch(rig.kernel(c"affine"), arguments).over(&[count])
}

/// Creates a buffer that fills most of a GPU, and queues a kernel that needs it there.
fn use_a_large_buffer(rig: &Rig) -> ur_mem_handle_t {
    let flags = UR_MEM_FLAG_READ_WRITE;
    let buffer = make!(urMemBufferCreate(rig.context, flags, MOST_OF_A_GPU, null()));
    affine_on(rig, buffer, 1, 1).run();
    buffer
}

fn allocate_most_of_a_gpu_as_shared(rig: &Rig) -> ur_result_t {
    call!(urUSMSharedAlloc(
        rig.context,
        rig.device,
        null(),
        Default::default(),
        MOST_OF_A_GPU,
        &mut null_mut()
    ))
}

fn cached_memory_goes_back_before_an_allocation_fails() {
    on_fake_cuda(child(|| {
        let gpu = open()[0];
        let rig = Rig::new(gpu);
        let other_context = Rig::new(gpu);
        let before = live_resources();
        other_context.free(other_context.allocate(HALF_A_GPU));
        let growth = live_resources() - before;
        assert!(growth >= HALF_A_GPU as i64, "the block is not cached");
        rig.allocate(MOST_OF_A_GPU);
        let message = fails!(
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            urUSMDeviceAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                HALF_A_GPU,
                &mut null_mut()
            )
        );
        contains(&message, "CUDA_ERROR_OUT_OF_MEMORY");
    }));
}

fn an_allocation_waits_for_memory_that_is_on_its_way_back() {
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        let slow_kernel = rig.slow(rig.allocate(4), 1);
        for round in 0..4 {
            // The kernel keeps each freed block from going back at once.
            slow_kernel.run();
            // Each size is new, so no cached block serves it.
            rig.free(rig.allocate(HALF_A_GPU + (round << 22)));
            ok!(urMemRelease(use_a_large_buffer(&rig)));
        }
        rig.holds(rig.upload(&[42]), &[42]);
    }));
}

/// The driver's free would wait for the task, which waits for this thread.
fn frees_past_the_bound_pass_a_host_task() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let before = live_resources();
        let (release_the_task, released) = mpsc::channel();
        let held_queue = rig.new_queue(Default::default());
        host_task(held_queue, &[], move || released.recv().unwrap());
        for size in 1..20 {
            rig.free(rig.allocate(size << 17));
        }
        release_the_task.send(()).unwrap();
        ok!(urQueueFinish(held_queue));
        let growth = live_resources() - before;
        assert!(growth < 2 << 20, "the heap stays past its bound");
    };
    on_fake_cuda(child(body).env("UR_USM_POOL_MIB", "1"));
}

fn shared_memory_beyond_the_free_memory_needs_an_opt_in() {
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        assert_eq!(allocate_most_of_a_gpu_as_shared(&rig), UR_RESULT_SUCCESS);
        let second = allocate_most_of_a_gpu_as_shared(&rig);
        assert_eq!(second, UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        let message = last_message();
        contains(&message, "set UR_CUDA_OVERSUBSCRIBE=1");
    }));
    let opted_in = child(|| {
        let rig = Rig::new(open()[0]);
        for _ in 0..2 {
            assert_eq!(allocate_most_of_a_gpu_as_shared(&rig), UR_RESULT_SUCCESS);
        }
    });
    on_fake_cuda(opted_in.env("UR_CUDA_OVERSUBSCRIBE", "Yes"));
}

fn each_gpu_counts_its_own_shared_memory() {
    on_fake_cuda(child(|| {
        for rig in Rig::sharing_a_context(&open_both_gpus()) {
            assert_eq!(allocate_most_of_a_gpu_as_shared(&rig), UR_RESULT_SUCCESS);
        }
    }));
}

fn a_buffer_lies_where_it_is_used() {
    on_fake_cuda(child(|| {
        // The second GPU goes first, so a buffer that also took room on the first would show.
        for rig in Rig::sharing_a_context(&open_both_gpus()).iter().rev() {
            use_a_large_buffer(rig);
            rig.finish();
            let rest = (GPU_BYTES - MOST_OF_A_GPU) as u64;
            rig.ask(UR_DEVICE_INFO_GLOBAL_MEM_FREE).is(rest);
        }
    }));
}

/// A fake kernel faults on memory of the other GPU, so each half must really move.
fn halves_of_a_buffer_are_written_on_two_gpus_at_once() {
    on_fake_cuda(child(|| {
        let rigs = Rig::sharing_a_context(&open_both_gpus());
        let whole = rigs[0].buffer(&[1; 2048]);
        let first_half = rigs[0].sub_buffer(whole, 0, 4096);
        let second_half = rigs[0].sub_buffer(whole, 4096, 4096);
        let first_is_written = affine_on(&rigs[0], first_half, 1024, 2).event();
        // The launch on the whole buffer follows this one in its queue, so it needs no event.
        affine_on(&rigs[1], second_half, 1024, 3).event();
        let on_the_whole = affine_on(&rigs[1], whole, 2048, 4).after(first_is_written);
        wait(on_the_whole.event());
        let expected = [[124; 1024], [134; 1024]].concat();
        for rig in &rigs {
            assert!(rig.read::<i32>(whole) == expected);
        }
    }));
}

/// What a stream callback of the program's own is to free.
struct FreeRequest {
    rig: Rig,
    block: Pointer,
    done: mpsc::Sender<()>,
}

/// The driver answers no call from its callback, so the runtime cannot know there whether the
/// block's work is over. It must then count the work as pending.
fn a_driver_s_callback_cannot_free_a_block_for_reuse() {
    extern "C" fn free(_stream: usize, _status: i32, request: Box<FreeRequest>) {
        request.rig.free(request.block);
        request.done.send(()).unwrap();
    }
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        let block = rig.upload(&[0]);
        let flag = rig.host_usm(&[0]);

        // A kernel that will overwrite the block is held up until the flag is set.
        let hold = rig.launch(rig.kernel(c"hold"), [flag.into(), 0.into(), 0.into()]);
        let held_queue = rig.new_queue(Default::default());
        let overwrite = rig.affine(block, 1, 0, -1);
        hold.on(held_queue).run();
        overwrite.on(held_queue).run();

        let (done, is_done) = mpsc::channel();
        let request = Box::new(FreeRequest {
            rig: Rig::within(*rig, rig.context),
            block,
            done,
        });
        let callback = free as extern "C" fn(_, _, _);
        let mut stream = 0usize;
        bare!(cuStreamCreateWithPriority(&mut stream, 1u32, 0i32));
        bare!(cuStreamAddCallback(stream, callback, request, 0u32));
        is_done.recv().unwrap();

        // If this were the freed block, the held kernel would overwrite it.
        let fresh = rig.upload(&[42]);
        flag.on_host(1)[0] = 1;
        ok!(urQueueFinish(held_queue));
        rig.holds(fresh, &[42]);
    }));
}
