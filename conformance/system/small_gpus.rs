//! Memory on the fake CUDA driver's two small GPUs: where it lies, and when it comes back.

use crate::fake_cuda::{faked, live};
use crate::support::*;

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

/// Each of the two fake GPUs has this much.
const MEMORY: usize = 64 << 20;

fn affine_on(rig: &Rig, buffer: ur_mem_handle_t, count: usize, term: i32) -> Launch {
    rig.launch(
        rig.kernel(c"affine"),
        [Arg::Buffer(buffer), 10.into(), term.into()],
    )
    .over(&[count])
}

fn cached_memory_goes_back_before_an_allocation_fails() {
    let body = || {
        let [rig, other] = [open()[0]; 2].map(Rig::new);
        let before = live();
        other.free(other.allocate(MEMORY / 2));
        assert!(live() >= before + MEMORY as i64 / 2, "the block is cached");
        rig.allocate(MEMORY / 4 * 3);
        let sentence = fails!(
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            urUSMDeviceAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                MEMORY / 2,
                &mut null_mut()
            )
        );
        contains(&sentence, "CUDA_ERROR_OUT_OF_MEMORY");
    };
    faked("", child(body));
}

fn shared_memory_beyond_the_free_memory_needs_an_opt_in() {
    let body = || {
        let rig = Rig::new(open()[0]);
        for _ in 0..2 {
            let result = call!(urUSMSharedAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                MEMORY / 4 * 3,
                &mut null_mut()
            ));
            println!("{result:?} {}", ur_conformance::calls::last_error().0);
        }
    };
    let refused = faked("", child(body)).out;
    [
        "UR_RESULT_SUCCESS",
        "\nUR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
        "set UR_CUDA_OVERSUBSCRIBE=1",
    ]
    .iter()
    .for_each(|part| contains(&refused, part));
    lacks(
        &faked("", child(body).env("UR_CUDA_OVERSUBSCRIBE", "Yes")).out,
        "ERROR",
    );
}

fn an_allocation_waits_for_memory_that_is_on_its_way_back() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let slow = rig.slow(rig.allocate(4), 1);
        for round in 0..4 {
            slow.run();
            rig.free(rig.allocate(MEMORY / 2 + (round << 22)));
            let buffer = make!(urMemBufferCreate(
                rig.context,
                UR_MEM_FLAG_READ_WRITE,
                MEMORY / 4 * 3,
                null()
            ));
            affine_on(&rig, buffer, 1, 1).run();
            ok!(urMemRelease(buffer));
        }
        rig.holds(rig.upload(&[42]), &[42]);
    };
    faked("", child(body));
}

fn frees_past_the_bound_pass_a_host_task() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let ((open, closed), before) = (std::sync::mpsc::channel(), live());
        let held = rig.new_queue(Default::default());
        host_task(held, &[], move || closed.recv().unwrap());
        (1..20).for_each(|size| rig.free(rig.allocate(size << 17)));
        open.send(()).unwrap();
        ok!(urQueueFinish(held));
        assert!(live() < before + (2 << 20), "the heap stays past its bound");
    };
    faked("", child(body).env("UR_USM_POOL_MIB", "1"));
}

fn each_gpu_counts_its_own_shared_memory() {
    let body = || {
        for rig in Rig::sharing_a_context(&open()) {
            ok!(urUSMSharedAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                MEMORY / 4 * 3,
                &mut null_mut()
            ));
        }
    };
    faked("", child(body));
}

fn a_buffer_lies_where_it_is_used() {
    let body = || {
        for rig in Rig::sharing_a_context(&open()).iter().rev() {
            let buffer = make!(urMemBufferCreate(
                rig.context,
                UR_MEM_FLAG_READ_WRITE,
                MEMORY / 4 * 3,
                null()
            ));
            affine_on(rig, buffer, 1, 1).run();
            rig.finish();
            rig.ask(UR_DEVICE_INFO_GLOBAL_MEM_FREE)
                .is(MEMORY as u64 / 4);
        }
    };
    faked("", child(body));
}

/// A fake kernel faults on memory of the other GPU.
fn halves_of_a_buffer_are_written_on_two_gpus_at_once() {
    let body = || {
        let rigs = Rig::sharing_a_context(&open());
        let whole = rigs[0].buffer(&[1; 2048]);
        let halves = [0, 4096].map(|origin| rigs[0].sub_buffer(whole, origin, 4096));
        let written =
            [0, 1].map(|gpu| affine_on(&rigs[gpu], halves[gpu], 1024, 2 + gpu as i32).event());
        wait(
            affine_on(&rigs[1], whole, 2048, 4)
                .after(written[0])
                .event(),
        );
        rigs.iter()
            .for_each(|rig| assert!(rig.read::<i32>(whole) == [[124; 1024], [134; 1024]].concat()));
    };
    faked("", child(body));
}

/// The driver answers nothing there, so the runtime cannot know that the block's work is over.
fn a_driver_s_callback_cannot_free_a_block_for_reuse() {
    extern "C" fn free(
        _stream: usize,
        _status: i32,
        data: Box<(Rig, Pointer, std::sync::mpsc::Sender<()>)>,
    ) {
        data.0.free(data.1);
        data.2.send(()).unwrap();
    }
    let body = || {
        let rig = Rig::new(open()[0]);
        let (block, flag, hold) = (rig.upload(&[0]), rig.host_usm(&[0]), rig.kernel(c"hold"));
        let (held, overwrite) = (
            rig.new_queue(Default::default()),
            rig.affine(block, 1, 0, -1),
        );
        rig.launch(hold, [flag.into(), 0.into(), 0.into()])
            .on(held)
            .run();
        overwrite.on(held).run();
        let ((freed, is_freed), mut stream) = (std::sync::mpsc::channel::<()>(), 0usize);
        let data = Box::new((Rig::within(*rig, rig.context), block, freed));
        bare!(cuStreamCreateWithPriority(&mut stream, 1u32, 0i32));
        bare!(cuStreamAddCallback(
            stream,
            free as extern "C" fn(_, _, _),
            data,
            0u32
        ));
        is_freed.recv().unwrap();
        let fresh = rig.upload(&[42]);
        flag.on_host(1)[0] = 1;
        ok!(urQueueFinish(held));
        rig.holds(fresh, &[42]);
    };
    faked("", child(body));
}
