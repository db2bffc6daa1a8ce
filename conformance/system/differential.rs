//! The same random programs on Intel's runtime and on ours, over Intel's CPU driver.
//!
//! A program that is right on Intel's runtime must be right on ours. So each program prints all
//! that the host can observe, and the two outputs must be equal. Every difference that stays is in
//! the table of docs/compatibility.md.

use crate::support::*;
use ur_conformance::scenario::Scenario;

tests!(the_host_observes_the_same);

/// Tells the child which loader to open.
const LOADER: &str = "DIFFERENTIAL_LOADER";

/// In a child: prints what the programs observe. `SCHEDULES` multiplies their number.
fn observe() {
    let loader = std::env::var(LOADER).unwrap();
    ur_conformance::calls::open(loader.as_ref()).unwrap();
    let target = Target::all()[0];
    let factor = setting("SCHEDULES", 1) as u64;
    let small = (0..40 * factor).map(Scenario::small);
    let large = (0..4 * factor).map(Scenario::large);
    for mut scenario in small.chain(large) {
        scenario.is_extended = false;
        for line in scenario.run(&[target]) {
            println!("seed {} of {} bytes: {line}", scenario.seed, scenario.bytes);
        }
    }
    // The parent checks from this that each loader has used its own adapter.
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let adapter = maps
        .lines()
        .find(|line| line.contains("libur_adapter_opencl"));
    eprintln!("{}", adapter.unwrap());
}

fn observed_on(loader: PathBuf) -> Output {
    child(observe)
        .on(Driver::Intel)
        .env(LOADER, loader)
        .succeeds()
}

fn the_host_observes_the_same() {
    let ours = observed_on(loader());
    let intel = observed_on(oneapi("2026.1", "lib/libur_loader.so.0"));
    contains(&ours.stderr, "dist/lib/libur_adapter_opencl");
    contains(&intel.stderr, "oneapi-2026.1/lib/libur_adapter_opencl");

    // Intel's adapter gives no valid command type for a barrier's event.
    let expected = intel.stdout.replace(
        "gets 0x7fffffff",
        "gets UR_COMMAND_EVENTS_WAIT_WITH_BARRIER",
    );
    assert!(expected.lines().count() > 10_000);
    for (our_line, intel_s_line) in ours.stdout.lines().zip(expected.lines()) {
        assert_eq!(our_line, intel_s_line);
    }
    assert_eq!(ours.stdout.len(), expected.len());
}
