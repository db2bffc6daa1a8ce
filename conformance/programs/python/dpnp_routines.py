"""Runs each of dpnp's operations that calls oneMKL, and a sum, against NumPy.

It uses the default device. It prints a digest of each result, so that two runs can be compared
bit for bit.
"""

import hashlib
import sys
from collections.abc import Callable
from typing import Any

import dpnp
import numpy

# Each gets the library, a wide matrix and a positive definite one.
OPERATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "matmul": lambda xp, wide, definite: definite @ wide,
    "batched matmul": lambda xp, wide, definite: xp.stack([definite, -definite]) @ wide,
    "dot": lambda xp, wide, _: xp.dot(wide[0], wide[1]),
    "solve": lambda xp, wide, definite: xp.linalg.solve(definite, wide),
    "inv": lambda xp, _, definite: xp.linalg.inv(definite),
    "cholesky": lambda xp, _, definite: xp.linalg.cholesky(definite),
    "eigvalsh": lambda xp, _, definite: xp.linalg.eigvalsh(definite),
    "svd": lambda xp, wide, _: xp.linalg.svd(wide, compute_uv=False),
    "qr": lambda xp, wide, _: xp.linalg.qr(wide)[0],
    "sum": lambda xp, wide, _: xp.sum(wide, axis=1),
    "fft": lambda xp, wide, _: xp.fft.fft(wide),
    "rfft2": lambda xp, wide, _: xp.fft.rfft2(wide),
    "irfft": lambda xp, wide, _: xp.fft.irfft(wide),
}


def main() -> None:
    print("on", dpnp.zeros(1).sycl_device.name)
    wide = numpy.random.default_rng(14).standard_normal((12, 20))
    definite = wide @ wide.T + numpy.eye(12)
    for name, operation in OPERATIONS.items():
        found = operation(dpnp, dpnp.asarray(wide), dpnp.asarray(definite)).asnumpy()
        numpy.testing.assert_allclose(
            found, operation(numpy, wide, definite), atol=1e-9, err_msg=name
        )
        print(name, hashlib.sha256(found.tobytes()).hexdigest())
    try:
        dpnp.linalg.inv(dpnp.zeros((3, 3)))
    except dpnp.linalg.LinAlgError:
        print("a singular matrix raises LinAlgError")
    else:
        sys.exit("a singular matrix has an inverse")


if __name__ == "__main__":
    main()
