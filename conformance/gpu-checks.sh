#!/bin/bash
# Runs the checks that need an NVIDIA GPU, from the pack that `cargo xtask gpu-pack` makes.
# Usage: gpu-checks.sh [c_host] [conformance] [sycl] [sanitizer] [bench]; with no argument, all of them.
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

traces_its_launch() {
  UR_TRACE=-1 "$1" dist/lib/libur_loader.so.0 2>trace.txt &&
    grep -q '^---> urEnqueueKernelLaunchWithArgsExp(.* -> UR_RESULT_SUCCESS;$' trace.txt
}

c_host() {
  check on_cuda traces_its_launch ./vector_add
  check on_cuda traces_its_launch ./vector_add_intel
}

conformance() {
  check ur-conformance --device cuda: --json conformance.json
  # NVIDIA's OpenCL takes a fifth of a second to make a context.
  check ur-conformance --device 'opencl: NVIDIA' --skip a_thousand_contexts
}

sycl() {
  for program in vector_add founding language globals runtime; do
    check with_libsycl urrun -- "nvptx64/$program"
  done
}

# API errors are not reported, because the adapter counts a kernel's parameters by asking until one fails.
sanitized() { on_cuda compute-sanitizer --error-exitcode 1 --report-api-errors no --target-processes all "$@"; }

sanitizer() {
  command -v compute-sanitizer >/dev/null || { echo "== skipped sanitizer: compute-sanitizer is not on PATH" && return; }
  # The cases that are left out wait on a long loop, which takes minutes there.
  check sanitized ur-conformance --timeout 40 buffer:: kernel:: usm:: cuda:: threads::threads_allocate \
    --skip released --skip keep --skip order --skip be_updated --skip native_graph
  check with_libsycl sanitized urrun -- nvptx64/language
  check with_libsycl sanitized urrun -- nvptx64/runtime
}

bench() { check on_cuda ur-bench; }

(($#)) || set -- c_host conformance sycl sanitizer bench
for step; do
  case $step in
  c_host | conformance | sycl | sanitizer | bench) "$step" ;;
  *) echo "$step is not one of c_host, conformance, sycl, sanitizer, bench" >&2 && exit 2 ;;
  esac
done
echo "$passed passed, $failed failed"
((failed == 0))
