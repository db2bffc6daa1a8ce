#!/bin/bash
# Runs the checks that need an NVIDIA GPU, from the pack that `cargo xtask gpu-pack` makes.
#
# Usage: gpu-checks.sh [c_host] [conformance] [sycl] [spirv] [translator] [features] [fuzz]
#                      [mkl] [dpnp] [wheel] [sanitizer] [bench] [speed] [mkl_speed]
#
# Each argument names a step, which is a function below. With no argument all steps run. A check
# that fails does not stop the others, and the exit status is 0 only if none has failed.
set -u -o pipefail
cd "$(dirname "$0")" || exit
PATH=$PWD/dist/bin:$PATH
steps=(c_host conformance sycl spirv translator features fuzz mkl dpnp wheel sanitizer bench speed mkl_speed)
passed=0
failed=0

# Runs a command, and counts its outcome.
check() {
  echo "== $*"
  if "$@"; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "== FAILED: $*"
  fi
}

on_cuda() {
  ONEAPI_DEVICE_SELECTOR='cuda:*' "$@"
}

with_libsycl() {
  LD_LIBRARY_PATH=$PWD/oneapi${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# prints TEXT COMMAND...: the command's output has the text, whatever its exit status is.
prints() {
  local text=$1
  shift
  grep -F -- "$text" <("$@" 2>&1)
}

traces_its_launch() {
  local program=$1
  UR_TRACE=-1 "$program" dist/lib/libur_loader.so.0 2>trace.txt &&
    grep -q '^---> urEnqueueKernelLaunchWithArgsExp(.* -> UR_RESULT_SUCCESS;$' trace.txt
}

# The C example, compiled against our header and against Intel's.
c_host() {
  check on_cuda traces_its_launch ./vector_add
  check on_cuda traces_its_launch ./vector_add_intel
}

# A list of expected skips describes one platform, so each of the GPU's three has its own run.
conformance() {
  local cuda=(--device cuda: --expect-skips expected-skips/cuda.txt)
  check ur-conformance "${cuda[@]}" --json cuda.json
  UR_TRACE=-1 UR_TRACE_FILE=/dev/null \
    check ur-conformance "${cuda[@]}" \
    --skip scale:: --skip errors:: --skip queries:: --skip spvasm::
  check ur-conformance "${cuda[@]}" --timeout 300 soak
  check ur-conformance reference::

  # Of the devices that report OpenCL, only the SPIR-V platform's have a CUDA version.
  ONEAPI_DEVICE_SELECTOR='opencl:*' \
    check ur-conformance --device '[CUDA' --expect-skips expected-skips/cuda-spirv.txt \
    --skip a_thousand_contexts --json spirv.json

  # NVIDIA's OpenCL takes a fifth of a second to make a context.
  UR_CUDA_SPIRV_PLATFORM=0 \
    check ur-conformance --device 'opencl: NVIDIA' --expect-skips expected-skips/nvidia-opencl.txt \
    --skip a_thousand_contexts --json opencl.json
}

# The SYCL programs, built for NVIDIA's target.
sycl() {
  for program in vector_add founding language globals runtime fast_math; do
    check with_libsycl urrun -- "nvptx64/$program"
  done
  check prints 'NVIDIA CUDA BACKEND' with_libsycl urrun -- nvptx64/globals
}

# The same programs, built for the default target. These need NVRTC.
spirv() {
  for program in vector_add founding language globals runtime builtins fast_math; do
    check with_libsycl urrun -- "spir64/$program"
  done
  check prints 'SPIR-V translated' with_libsycl urrun -- spir64/globals
  check prints 'Assertion `count == 42` failed' with_libsycl urrun -- spir64/assertion
  check prints 'cannot translate the kernel' with_libsycl urrun -- spir64/mistakes refused
}

# Runs each check of these programs in a process of its own, several at once, so that a kernel
# that hangs or faults fails one check. A check that is skipped fails too.
each_check() {
  local program
  for program in "$@"; do
    with_libsycl urrun -- "$program" --list | sed "s|^|$program |" || exit
  done | with_libsycl xargs --no-run-if-empty --max-lines=1 --max-procs="$(nproc)" bash -c '
    output=$(timeout --kill-after=2 30 urrun -- "$0" "$1" 2>&1) && echo "  ok      $0 $1" && exit
    echo "  FAILED  $0 $1, with status $?: $output"
    exit 1'
}

# What is hard to translate: the SPIR-V modules of the suite, and the SYCL programs about it.
translator() {
  ONEAPI_DEVICE_SELECTOR='opencl:*' \
    check ur-conformance spvasm:: --device '[CUDA' --timeout 30 \
    --expect-skips expected-skips/cuda-spirv.txt
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check each_check spir64/{groups,lowering,unoptimised}
}

# Images, graphs and sharing in SYCL, on both platforms. `vulkan` needs NVIDIA's Vulkan driver. The
# arguments are a command to run each program under.
run_features() {
  local platform program
  for platform in 'nvptx64 cuda:*' 'spir64 opencl:gpu'; do
    for program in "${platform% *}"/{images,bindless,graphs} ./vulkan ./extensions_2026; do
      ONEAPI_DEVICE_SELECTOR=${platform#* } check with_libsycl "$@" urrun -- "$program"
    done
  done
}

features() {
  run_features timeout 120
}

# Random kernels on the SPIR-V platform, against the results that were recorded with them.
fuzz() {
  check ./ur-fuzz run campaign --loader dist/lib/libur_loader.so.0 --device 'SPIR-V translated'
}

with_onemkl() {
  EXPECTED_RESULTS=$PWD/mkl/results \
    LD_LIBRARY_PATH=$PWD/mkl/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# oneMKL's routines on both platforms, against its own results on the CPU. These need NVIDIA's
# libraries.
mkl() {
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check with_onemkl each_check mkl/{blas,lapack,transforms,calls,kernels}
  check on_cuda with_onemkl each_check mkl/{transforms,calls}
}

# This, wheel and mkl_speed need a `python3` that has dpnp, and the latter CuPy too.
dpnp() {
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check urrun -- python3 mkl/dpnp_routines.py
}

# timeline_has FILE NAME...: the timeline has device work with each of these in its name.
timeline_has() {
  local file=$1 name
  shift
  for name in "$@"; do
    grep -c -- "\"name\":\"[^\"]*${name}[^\"]*\",\"cat\":\"kernel\"" "$file" || return
  done
}

# The wheel alone, in the environment of that `python3`, which this step changes and puts back.
wheel() {
  local scripts job='python3 mkl/dpnp_routines.py'
  scripts=$(python3 -c 'import sysconfig; print(sysconfig.get_path("scripts"))')
  check python3 -m pip install --quiet --no-index --no-deps ./*.whl
  check python3 -m unified_runtime enable
  check prints 'on NVIDIA' $job
  echo "$job" >job.sh
  check "$scripts/urtrace" --format chrome --file timeline.json -- sh job.sh
  check timeline_has timeline.json blas::gemm dft::compute_forward reduction
  check "$scripts/urtrace" --filter failures --file failures.txt -- sh job.sh
  check test ! -s failures.txt
  check python3 -m unified_runtime disable
  check python3 -m pip uninstall --quiet --yes unified-runtime-rs
}

mkl_speed() {
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check with_onemkl with_libsycl urrun -- mkl/speed
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check urrun -- python3 mkl/dpnp_speed.py
}

# API errors are not reported, because the adapter counts a kernel's parameters by asking until
# one fails.
sanitized() {
  ONEAPI_DEVICE_SELECTOR=${ONEAPI_DEVICE_SELECTOR:-cuda:*} \
    compute-sanitizer --error-exitcode 1 --report-api-errors no --target-processes all "$@"
}

sanitizer() {
  check command -v compute-sanitizer
  command -v compute-sanitizer >/dev/null || return
  # The selector hides the OpenCL device that side_by_side needs. The other cases that are left out
  # wait on a long loop, which takes minutes under the sanitizer.
  check sanitized ur-conformance --timeout 40 --expect-skips expected-skips/cuda.txt \
    buffer:: kernel:: usm:: cuda:: threads::threads_allocate --skip side_by_side \
    --skip released --skip keep --skip order --skip be_updated --skip native_graph
  check sanitized ur-conformance --timeout 40 --expect-skips expected-skips/cuda.txt \
    bindless:: sampling:: image::every image::kernels sharing::exported sharing::imported
  check with_libsycl sanitized urrun -- nvptx64/language
  check with_libsycl sanitized urrun -- nvptx64/runtime
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' check with_libsycl sanitized urrun -- spir64/language
  run_features sanitized
  for program in blas lapack transforms; do
    check with_onemkl with_libsycl sanitized urrun -- "mkl/$program"
  done
  # With -g, the report names the line of the SYCL source that writes out of bounds.
  ONEAPI_DEVICE_SELECTOR='opencl:gpu' \
    check prints 'mistakes.cpp:31' with_libsycl sanitized urrun -- spir64/mistakes past_the_end
}

bench() {
  check on_cuda ur-bench
}

# measure_kernels SELECTOR FILE: the program holds both builds, and the platform picks one.
measure_kernels() {
  ONEAPI_DEVICE_SELECTOR=$1 with_libsycl urrun -- ./speed >"$2"
}

# Prints the ratios of the times, and fails if the builds' results differ. A NaN differs from all.
compare_kernels() {
  paste native.times translated.times | awk '
    {
      agrees = $1 == $4 && $3 $6 !~ /nan|inf/ && ($6 - $3) ^ 2 < (0.001 * $3) ^ 2
      printf "%-28s nvptx %9.1f µs   SPIR-V %9.1f µs   %.2f", $1, $2, $5, $5 / $2
      print agrees ? "" : "   RESULTS DIFFER: " $3 " and " $6
      differences += !agrees
    }
    END { exit differences > 0 || NR == 0 }'
}

# The same kernels, compiled for NVIDIA's target and translated from SPIR-V.
speed() {
  check measure_kernels 'cuda:*' native.times
  check measure_kernels 'opencl:gpu' translated.times
  check compare_kernels
}

is_step() {
  local known
  for known in "${steps[@]}"; do
    [[ $1 == "$known" ]] && return
  done
  return 1
}

if (($# == 0)); then
  set -- "${steps[@]}"
fi
for step in "$@"; do
  if ! is_step "$step"; then
    echo "$step is not one of: ${steps[*]}" >&2
    exit 2
  fi
  "$step"
done
echo "$passed passed, $failed failed"
((failed == 0))
