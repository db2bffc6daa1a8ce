//! The same random programs on Intel's runtime and on ours, over Intel's CPU driver.

use crate::support::*;
use ur_conformance::scenario::Scenario;

tests!(the_host_observes_the_same);

const LOADER: &str = "DIFFERENTIAL_LOADER";

/// Prints what the programs observe. `SCHEDULES` multiplies their number.
fn observe() {
    ur_conformance::calls::open(std::env::var(LOADER).unwrap().as_ref()).unwrap();
    let (target, factor) = (
        Target::all()[0],
        std::env::var("SCHEDULES").map_or(1, |factor| factor.parse().unwrap()),
    );
    let small = (0..40 * factor).map(Scenario::small);
    for scenario in small.chain((0..4 * factor).map(Scenario::large)) {
        for line in (Scenario {
            is_extended: false,
            ..scenario
        })
        .run(&[target])
        {
            println!("seed {} of {} bytes: {line}", scenario.seed, scenario.bytes);
        }
    }
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    eprintln!(
        "{}",
        maps.lines()
            .find(|line| line.contains("libur_adapter_opencl"))
            .unwrap()
    );
}

fn the_host_observes_the_same() {
    let [ours, intel] = [loader(), oneapi("2026.1", "lib/libur_loader.so.0")].map(|loader| {
        child(observe)
            .on(Driver::Intel)
            .env(LOADER, loader)
            .succeeds()
    });
    contains(&ours.err, "dist/lib/libur_adapter_opencl");
    contains(&intel.err, "oneapi-2026.1/lib/libur_adapter_opencl");
    // Each difference that stays is in the table of docs/compatibility.md.
    let intel = intel.out.replace(
        "gets 0x7fffffff",
        "gets UR_COMMAND_EVENTS_WAIT_WITH_BARRIER",
    );
    assert!(intel.lines().count() > 10_000);
    assert_eq!(
        ours.out
            .lines()
            .zip(intel.lines())
            .find(|(ours, intel)| ours != intel),
        None
    );
    assert_eq!(ours.out.len(), intel.len());
}
