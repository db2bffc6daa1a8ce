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
import dpnp
import numpy
from dpnp.fft.dpnp_utils_fft import _commit_descriptor, _compute_result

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
    def descriptor(self) -> Any:
        """What dpnp.fft.fft commits anew in each call, and the strides of its result."""
        strides = (self.signal.shape[1], 1)
        return _commit_descriptor(self.signal, True, False, True, strides, 1, True)


def fft_alone(operands: Operands) -> Any:
    """The transform, without the pass in which dpnp divides its result by 1."""
    if operands.library is cupy:
        return cupy.fft.fft(operands.signal)
    descriptor, strides = operands.descriptor
    return _compute_result(descriptor, operands.signal, None, True, True, strides)


Routine = Callable[[Operands], Any]

ROUTINES: dict[str, Routine] = {
    "matmul": lambda on: on.general @ on.definite,
    "fft": lambda on: on.library.fft.fft(on.signal),
    "fft alone": fft_alone,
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
    print(f"{'ms':18}{'one call: CuPy, dpnp':>25}{'queued: CuPy, dpnp':>25}")
    differences = 0
    for real in (numpy.float32, numpy.float64):
        on_host = [general.astype(real), definite.astype(real)]
        on_host.append(on_host[0] + 1j * on_host[0].T.copy())
        both = [Operands(library, *map(library.asarray, on_host)) for library in (cupy, dpnp)]
        for name, routine in ROUTINES.items():
            verdict = "" if agree(routine, both) else "   RESULTS DIFFER"
            differences += bool(verdict)
            times = figures(routine, both, 1) + figures(routine, both, QUEUED_CALLS)
            print(f"{name:10}{real.__name__:8}{times}{verdict}")
    sys.exit(differences > 0)


if __name__ == "__main__":
    main()
