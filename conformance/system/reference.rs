//! The reference page's "support by adapter", held against each adapter by the suite's case for it.
//!
//! The fake CUDA driver lacks too much for this, so `gpu-checks.sh` runs the case on that adapter.

use crate::support::*;

tests!(is_true_of_the_host_adapter, is_true_of_the_opencl_adapter);

fn case() -> Run {
    tool("ur-conformance").arg("reference::")
}

fn is_true_of_the_host_adapter() {
    case().on(Driver::Host).succeeds();
}

fn is_true_of_the_opencl_adapter() {
    case().on(Driver::Intel).succeeds();
    case().on(Driver::Pocl3).succeeds();
}
