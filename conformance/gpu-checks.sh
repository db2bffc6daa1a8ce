#!/bin/bash
# Runs the checks that need an NVIDIA GPU, from the pack that `cargo xtask gpu-pack` makes.
# Usage: gpu-checks.sh [c_host] [conformance] [sycl] [spirv] [sanitizer] [bench] [speed]; with no argument, all of them.
set -u -o pipefail
cd "$(dirname "$0")" || exit
PATH=$PWD/dist/bin:$PATH
passed=0 failed=0

check() {
  echo "== $*"
  if "$@"; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "== FAILED: $*"; fi
}

on_cuda() { ONEAPI_DEVICE_SELECTOR='cuda:*' "$@"; }
with_libsycl() { LD_LIBRARY_PATH=$PWD/oneapi${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"; }

prints() { grep -F -- "$1" <("${@:2}" 2>&1); }

traces_its_launch() {
  UR_TRACE=-1 "$1" dist/lib/libur_loader.so.0 2>trace.txt &&
    grep -q '^---> urEnqueueKernelLaunchWithArgsExp(.* -> UR_RESULT_SUCCESS;$' trace.txt
}

c_host() {
  check on_cuda traces_its_launch ./vector_add
  check on_cuda traces_its_launch ./vector_add_intel
}

conformance() {
  check ur-conformance --device cuda: --json cuda.json
  UR_TRACE=-1 UR_TRACE_FILE=/dev/null check ur-conformance --device cuda: --skip scale:: --skip errors:: --skip queries::
  check ur-conformance --device cuda: --timeout 300 soak
  # The platform for SPIR-V, and NVIDIA's OpenCL, which takes a fifth of a second to make a context.
  check ur-conformance --device 'opencl: NVIDIA' --skip a_thousand_contexts --json opencl.json
}

sycl() {
  for program in vector_add founding language globals runtime; do
    check with_libsycl urrun -- "nvptx64/$program"
  done
  check prints 'NVIDIA CUDA BACKEND' with_libsycl urrun -- nvptx64/globals
}

# The same programs, built for the default target. These need NVRTC.
spirv() {
  for program in vector_add founding language globals runtime builtins; do
    check with_libsycl urrun -- "spir64/$program"
  done
  check prints 'SPIR-V translated' with_libsycl urrun -- spir64/globals
  check prints 'Assertion `count == 42` failed' with_libsycl urrun -- spir64/assertion
}

# API errors are not reported, because the adapter counts a kernel's parameters by asking until one fails.
sanitized() {
  ONEAPI_DEVICE_SELECTOR=${ONEAPI_DEVICE_SELECTOR:-cuda:*} \
    compute-sanitizer --error-exitcode 1 --report-api-errors no --target-processes all "$@"
}

sanitizer() {
  command -v compute-sanitizer >/dev/null || { echo "== skipped sanitizer: compute-sanitizer is not on PATH" && return; }
  # The cases that are left out wait on a long loop, which takes minutes there.
  check sanitized ur-conformance --timeout 40 buffer:: kernel:: usm:: cuda:: threads::threads_allocate \
    --skip released --skip keep --skip order --skip be_updated --skip native_graph
  check with_libsycl sanitized urrun -- nvptx64/language
  check with_libsycl sanitized urrun -- nvptx64/runtime
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check with_libsycl sanitized urrun -- spir64/language
}

bench() { check on_cuda ur-bench; }

times_of() { with_libsycl urrun -- "$1/speed" >"$1.times"; }

speed() {
  check times_of nvptx64
  check times_of spir64
  paste nvptx64.times spir64.times | awk '{ printf "%-16s nvptx %8.1f µs   SPIR-V %8.1f µs   %.3f\n", $1, $2, $4, $4 / $2 }'
}

(($#)) || set -- c_host conformance sycl spirv sanitizer bench speed
for step; do
  case $step in
  c_host | conformance | sycl | spirv | sanitizer | bench | speed) "$step" ;;
  *) echo "$step is not one of c_host, conformance, sycl, spirv, sanitizer, bench, speed" >&2 && exit 2 ;;
  esac
done
echo "$passed passed, $failed failed"
((failed == 0))
