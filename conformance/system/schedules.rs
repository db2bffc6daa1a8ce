//! The CUDA adapter under many of the fake driver's schedules.
//!
//! The fake driver runs its work late, in an order that a seed chooses, so a wait that the adapter
//! leaves out gives a wrong result under some seed. The same seed chooses the random program. A
//! failure prints its command, and the `FAKE_CUDA_SEED` there repeats it.

use crate::fake_cuda::{FakeDriver, open_both_gpus};
use crate::support::*;
use ur_conformance::scenario::Scenario;

tests!(
    the_cases_about_order_pass,
    random_programs_match_their_model,
    images_move_between_gpus,
    random_programs_bear_a_full_gpu,
    random_programs_bear_any_bound_on_the_cache,
    random_programs_bear_a_driver_without_memory_operations
);

/// The fake has no global offsets and no sizes of parameters, which the cases about updates need.
const CASES: &str = "free:: copy:: pool:: queue:: buffer:: command_buffer:: callback:: event:: \
    command_events:: graph:: usm::fills usm::rect own_queue --skip updated --skip bad_updates";

/// Runs a program once for each seed. `SCHEDULES` multiplies the number of seeds.
fn on_seeds(seed_count: usize, program: impl Fn() -> Run) {
    let driver = FakeDriver::compile("");
    for seed in 0..seed_count * setting("SCHEDULES", 1) {
        driver.runs(program().env("FAKE_CUDA_SEED", seed.to_string()));
    }
}

/// In a child: the seed that the driver has.
fn seed() -> u64 {
    std::env::var("FAKE_CUDA_SEED").unwrap().parse().unwrap()
}

fn small_random_program() {
    // Most seeds get both GPUs, because buffers move only in a context of several.
    let gpu_count = if seed().is_multiple_of(4) { 1 } else { 2 };
    Scenario::small(seed()).run(&open_both_gpus()[..gpu_count]);
}

fn large_random_program() {
    let gpu_count = if seed().is_multiple_of(2) { 1 } else { 2 };
    Scenario::large(seed()).run(&open_both_gpus()[..gpu_count]);
}

fn the_cases_about_order_pass() {
    on_seeds(4, || {
        tool("ur-conformance")
            .args(CASES)
            .args("--timeout 60 --device")
            .arg("GPU 0")
            .arg("--expect-skips")
            .arg(repository("conformance/suite/expected-skips/fake-cuda.txt"))
    });
}

fn random_programs_match_their_model() {
    on_seeds(200, || child(small_random_program));
}

/// Random boxes of two volumes are written, copied and read on either GPU. Each command waits for
/// the one before, and nothing else waits until a read.
fn random_transfers_of_images() {
    const SIDE: usize = 4;
    let rigs = Rig::sharing_a_context(&open_both_gpus());
    let mut random = fastrand::Rng::with_seed(seed());
    let shape = ur_image_desc_t {
        r#type: UR_MEM_TYPE_IMAGE3D,
        width: SIDE,
        height: SIDE,
        depth: SIDE,
        ..image_shape()
    };
    let mut models = [1, 2].map(|value| vec![[value; 4]; SIDE.pow(3)]);
    let images: [ur_mem_handle_t; 2] = models.each_mut().map(|pixels| {
        let (flags, host) = (
            UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
            pixels.as_mut_ptr().cast(),
        );
        make!(urMemImageCreate(
            rigs[0].context,
            flags,
            &IMAGE_FORMAT,
            &shape,
            host
        ))
    });

    let mut last = event!(urEnqueueEventsWait(rigs[0].queue));
    for step in 3..60 {
        let size = [(); 3].map(|()| random.usize(1..=SIDE));
        let [width, height, depth] = size.map(|length| length as u64);
        let region = ur_rect_region_t {
            width,
            height,
            depth,
        };
        let [(at, here), (other_at, there)] = [(); 2].map(|()| {
            let [x, y, z] = size.map(|length| random.usize(0..=SIDE - length));
            let place = |index: usize| {
                let row = index / size[0];
                ((z + row / size[1]) * SIDE + y + row % size[1]) * SIDE + x + index % size[0]
            };
            let [x, y, z] = [x, y, z].map(|start| start as u64);
            let places: Vec<_> = (0..size.iter().product()).map(place).collect();
            (ur_rect_offset_t { x, y, z }, places)
        });
        let queue = rigs[random.usize(..2)].queue;
        let chosen = random.usize(..2);
        let (image, other) = (images[chosen], images[1 - chosen]);
        let host = Pointer::leak(vec![[step; 4]; here.len()]);
        let start = host.raw();
        last = match random.u8(..3) {
            0 => {
                here.iter()
                    .for_each(|&place| models[chosen][place] = [step; 4]);
                event!(
                    urEnqueueMemImageWrite(queue, image, NON_BLOCKING, at, region, 0, 0, start),
                    last
                )
            }
            1 => {
                for (&to, &from) in here.iter().zip(&there) {
                    models[chosen][to] = models[1 - chosen][from];
                }
                event!(
                    urEnqueueMemImageCopy(queue, other, image, other_at, at, region),
                    last
                )
            }
            _ => {
                let read = event!(
                    urEnqueueMemImageRead(queue, image, BLOCKING, at, region, 0, 0, start),
                    last
                );
                let expected: Vec<_> = here.iter().map(|&place| models[chosen][place]).collect();
                assert_eq!(
                    host.on_host::<[i32; 4]>(here.len()),
                    expected,
                    "step {step}"
                );
                read
            }
        };
    }
    for image in images {
        ok!(urMemRelease(image));
    }
}

fn images_move_between_gpus() {
    on_seeds(60, || child(random_transfers_of_images));
}

fn random_programs_bear_a_full_gpu() {
    on_seeds(30, || child(large_random_program));
}

fn random_programs_bear_any_bound_on_the_cache() {
    on_seeds(30, || {
        child(small_random_program).env("UR_USM_POOL_MIB", "0")
    });
    on_seeds(10, || {
        child(large_random_program).env("UR_USM_POOL_MIB", "10")
    });
}

/// Host tasks then go through the driver's callbacks, in which it refuses every call.
fn random_programs_bear_a_driver_without_memory_operations() {
    on_seeds(40, || {
        child(small_random_program).env("FAKE_CUDA_NO_MEMORY_OPERATIONS", "1")
    });
}
