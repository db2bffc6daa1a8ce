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
    random_programs_bear_a_full_gpu,
    random_programs_bear_any_bound_on_the_cache,
    random_programs_bear_a_driver_without_memory_operations
);

/// The fake has no global offsets and no sizes of parameters, which the cases about updates need.
const CASES: &str = "free:: copy:: pool:: queue:: buffer:: command_buffer:: callback:: event:: \
    usm::fills usm::rect own_queue --skip be_updated --skip bad_updates";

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
