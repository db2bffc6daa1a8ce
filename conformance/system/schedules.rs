//! The CUDA adapter under many of the fake driver's schedules. `FAKE_CUDA_SEED` in a failure's command repeats one.

use crate::fake_cuda::Fake;
use crate::support::*;
use ur_conformance::scenario::Scenario;

tests!(
    the_cases_about_order_pass,
    random_programs_match_their_model,
    random_programs_bear_a_full_gpu,
    random_programs_bear_any_bound_on_the_cache,
    random_programs_bear_a_driver_without_memory_operations
);

/// The fake has no global offsets and no sizes of parameters, which the cases about updates need.
const CASES: &str = "free:: copy:: pool:: queue:: buffer:: command_buffer:: callback:: event:: usm::fills \
    usm::rect own_queue --skip be_updated --skip bad_updates";

/// `SCHEDULES` multiplies the number of seeds.
fn on_seeds(usual: usize, run: impl Fn() -> Run) -> String {
    let (fake, factor) = (
        Fake::compile(""),
        std::env::var("SCHEDULES").map_or(1, |factor| factor.parse().unwrap()),
    );
    (0..usual * factor)
        .map(|seed| fake.runs(run().env("FAKE_CUDA_SEED", seed.to_string())).out)
        .collect()
}

fn seed() -> u64 {
    std::env::var("FAKE_CUDA_SEED").unwrap().parse().unwrap()
}

fn small() {
    // Buffers move only in a context of several GPUs.
    let gpus = if seed().is_multiple_of(4) { 1 } else { 2 };
    Scenario::small(seed()).run(&open()[..gpus]);
}

fn large() {
    Scenario::large(seed()).run(&open()[..1 + seed() as usize % 2]);
}

fn the_cases_about_order_pass() {
    let skips = repository("conformance/suite/expected-skips/fake-cuda.txt");
    let out = on_seeds(4, || {
        tool("ur-conformance")
            .args(CASES)
            .args("--timeout 60 --device")
            .arg("GPU 0")
            .arg("--expect-skips")
            .arg(&skips)
    });
    contains(&out, "ok      free::");
}

fn random_programs_match_their_model() {
    on_seeds(200, || child(small));
}

fn random_programs_bear_a_full_gpu() {
    on_seeds(30, || child(large));
}

fn random_programs_bear_any_bound_on_the_cache() {
    on_seeds(30, || child(small).env("UR_USM_POOL_MIB", "0"));
    on_seeds(10, || child(large).env("UR_USM_POOL_MIB", "10"));
}

/// Host tasks then go through the driver's callbacks, in which it refuses every call.
fn random_programs_bear_a_driver_without_memory_operations() {
    on_seeds(40, || {
        child(small).env("FAKE_CUDA_NO_MEMORY_OPERATIONS", "1")
    });
}
