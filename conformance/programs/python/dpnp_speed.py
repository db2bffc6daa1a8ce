"""Times dpnp's dense routines beside CuPy's, on the same matrices and the same GPU.

Run it as `urrun -- python dpnp_speed.py [SIZE]`. The two libraries take turns, their results must
agree, and each figure is a median. There are two figures for each routine:

- One call, from Python until the GPU is idle. This includes all of each library's Python code.
- A call among others that are queued back to back, where that code overlaps the GPU's work.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy
import dpctl.utils
import dpnp
import numpy
from dpnp.backend.extensions.blas._blas_impl import _gemm
from dpnp.backend.extensions.fft._fft_impl import _fft_out_of_place
from dpnp.fft.dpnp_utils_fft import _commit_descriptor

QUEUED_CALLS = 10
# Each figure takes at least this many rounds, and at least this long.
FEWEST_ROUNDS = 3
SECONDS = 0.3


@dataclass
class Operands:
    library: Any
    general: Any
    definite: Any
    signal: Any

    @functools.cached_property
    def product(self) -> Any:
        return self.library.empty_like(self.general)

    @functools.cached_property
    def spectrum(self) -> Any:
        return self.library.empty_like(self.signal)

    @functools.cached_property
    def descriptor(self) -> Any:
        strides = (self.signal.shape[1], 1)
        return _commit_descriptor(self.signal, True, False, True, strides, 1, True)[0]


def call_onemkl(result: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls one of dpnp's wrappers in C++, and keeps the order of its calls as dpnp does."""
    order = dpctl.utils.SequentialOrderManager[result.sycl_queue]
    order.add_event_pair(*function(*arguments, depends=order.submitted_events)[:2])
    return result


def gemm_alone(on: Operands) -> Any:
    """The product, without the Python code in which dpnp checks shapes and makes its result."""
    if on.library is cupy:
        return cupy.matmul(on.general, on.definite, out=on.product)
    arrays = (array.get_array() for array in (on.general, on.definite, on.product))
    return call_onemkl(on.product, _gemm, on.product.sycl_queue, *arrays)


def dft_alone(on: Operands) -> Any:
    """The transform, without that code or the pass in which dpnp divides its result by 1."""
    if on.library is cupy:
        return cupy.fft.fft(on.signal)
    arrays = (array.get_array() for array in (on.signal, on.spectrum))
    return call_onemkl(on.spectrum, _fft_out_of_place, on.descriptor, *arrays, True)


Routine = Callable[[Operands], Any]

ROUTINES: dict[str, Routine] = {
    "matmul": lambda on: on.general @ on.definite,
    "gemm alone": gemm_alone,
    "fft": lambda on: on.library.fft.fft(on.signal),
    "dft alone": dft_alone,
    "solve": lambda on: on.library.linalg.solve(on.definite, on.general),
    "cholesky": lambda on: on.library.linalg.cholesky(on.definite),
    "eigh": lambda on: on.library.linalg.eigh(on.definite)[0],
}


def seconds_per_call(routine: Routine, operands: Operands, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        result = routine(operands)
    if operands.library is dpnp:
        dpnp.synchronize_array_data(result)
    else:
        cupy.cuda.get_current_stream().synchronize()
    return (time.perf_counter() - start) / calls


def figures(routine: Routine, both: list[Operands], calls: int) -> str:
    rounds: list[list[float]] = []
    start = time.perf_counter()
    while len(rounds) < FEWEST_ROUNDS or time.perf_counter() - start < SECONDS:
        rounds.append([seconds_per_call(routine, operands, calls) for operands in both])
    theirs, ours = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
    return f"{theirs:9.3f}{ours:9.3f}{ours / theirs:7.2f}"


def agree(routine: Routine, both: list[Operands]) -> bool:
    expected, found = (operands.library.asnumpy(routine(operands)) for operands in both)
    tolerance = numpy.sqrt(numpy.finfo(found.dtype).eps) * abs(expected).max()
    return bool(abs(found - expected).max() <= tolerance)


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
    general = numpy.random.default_rng(14).standard_normal((size, size))
    definite = general + general.T + size * numpy.eye(size)
    print(f"{'ms':19}{'one call: CuPy, dpnp':>25}{'queued: CuPy, dpnp':>25}")
    differences = 0
    for real in (numpy.float32, numpy.float64):
        signal = (general + 1j * general.T).astype(numpy.result_type(real, 1j), order="C")
        on_host = [general.astype(real), definite.astype(real), signal]
        both = [Operands(library, *map(library.asarray, on_host)) for library in (cupy, dpnp)]
        for name, routine in ROUTINES.items():
            verdict = "" if agree(routine, both) else "   RESULTS DIFFER"
            differences += bool(verdict)
            times = figures(routine, both, 1) + figures(routine, both, QUEUED_CALLS)
            print(f"{name:11}{real.__name__:8}{times}{verdict}")
    sys.exit(differences > 0)


if __name__ == "__main__":
    main()
