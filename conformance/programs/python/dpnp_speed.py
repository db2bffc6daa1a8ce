"""Times dpnp's dense routines beside CuPy's, on the same matrices and the same GPU.

Run it as `urrun -- python dpnp_speed.py [SIZE]`. Each figure is the median of whole calls, from
Python until the GPU is idle. The two libraries take turns, and their results must agree.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy
import dpnp
import numpy

# It gets the library, a general matrix, a positive definite one, and a complex one.
Routine = Callable[[Any, Any, Any, Any], Any]

ROUTINES: dict[str, Routine] = {
    "matmul": lambda xp, general, definite, _: general @ definite,
    "fft": lambda xp, _, __, signal: xp.fft.fft(signal),
    "solve": lambda xp, general, definite, _: xp.linalg.solve(definite, general),
    "cholesky": lambda xp, _, definite, __: xp.linalg.cholesky(definite),
    "eigh": lambda xp, _, definite, __: xp.linalg.eigh(definite)[0],
}

# Each routine runs at least this often, and for at least this long.
FEWEST_ROUNDS = 5
SECONDS = 1.0


def timed(library: Any, routine: Routine, operands: list[Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = routine(library, *operands)
    if library is dpnp:
        dpnp.synchronize_array_data(result)
    else:
        cupy.cuda.get_current_stream().synchronize()
    return time.perf_counter() - start, result


def compare(name: str, routine: Routine, on_host: list[Any]) -> bool:
    """Prints both times, and says whether the results agree."""
    operands = {xp: [xp.asarray(array) for array in on_host] for xp in (cupy, dpnp)}
    expected, found = (xp.asnumpy(timed(xp, routine, operands[xp])[1]) for xp in operands)
    tolerance = numpy.sqrt(numpy.finfo(found.dtype).eps) * abs(expected).max()
    agrees = bool(abs(found - expected).max() <= tolerance)

    times: dict[Any, list[float]] = {cupy: [], dpnp: []}
    while len(times[dpnp]) < FEWEST_ROUNDS or sum(times[dpnp]) < SECONDS:
        for library, own in times.items():
            own.append(timed(library, routine, operands[library])[0])
    theirs, ours = (1e3 * statistics.median(own) for own in times.values())
    figures = f"CuPy {theirs:8.3f} ms   dpnp {ours:8.3f} ms   {ours / theirs:.2f}"
    print(f"{name:9}{on_host[0].dtype!s:9}{figures}{'' if agrees else '   RESULTS DIFFER'}")
    return agrees


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
    general = numpy.random.default_rng(14).standard_normal((size, size))
    definite = general + general.T + size * numpy.eye(size)
    agreements = []
    for real in (numpy.float32, numpy.float64):
        on_host = [general.astype(real), definite.astype(real)]
        on_host.append(on_host[0] + 1j * on_host[0].T.copy())
        agreements += [compare(name, routine, on_host) for name, routine in ROUTINES.items()]
    sys.exit(not all(agreements))


if __name__ == "__main__":
    main()
