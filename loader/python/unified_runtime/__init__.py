"""Runs dpctl, dpnp and other SYCL code on unified-runtime-rs, as `urrun` does.

    import unified_runtime
    unified_runtime.activate()
    import dpnp

Importing this module changes nothing. `python -m unified_runtime enable` has every Python of an
environment call `activate` as it starts, so the module imports little.
"""

from __future__ import annotations

import ctypes
import os

__all__ = ["ActivationError", "activate", "is_active"]

_TREE = os.path.join("lib", "unified-runtime-rs", "lib")
_PRELOAD = "libur_preload.so"


class ActivationError(RuntimeError):
    """The runtime cannot serve this process. The message says what to do."""


def is_active() -> bool:
    """Whether this process is on the runtime, by `activate`, `enable` or `urrun`."""
    return hasattr(ctypes.CDLL(None), "urxPreloadPrepare")


def activate() -> None:
    """Puts this process, and those that it starts, on the runtime. That includes oneMKL.

    Call it before anything loads SYCL. Calling it again does nothing.

    Raises:
        ActivationError: SYCL has been loaded already, or the installation is damaged.
    """
    if is_active():
        return
    libsycl = _loaded_libsycl()
    if libsycl is not None:
        raise ActivationError(
            f"activate() comes too late, since {libsycl} is loaded already. Call it before "
            "importing dpctl, dpnp or anything else that uses SYCL, and in a notebook restart the "
            "kernel first. Or run `python -m unified_runtime enable` once."
        )
    folder = _libraries()
    try:
        ctypes.CDLL(os.path.join(folder, _PRELOAD), mode=os.RTLD_GLOBAL)
    except OSError as error:
        raise ActivationError(f"{error}; install unified-runtime-rs again") from error
    _pass_on_to_children(folder)


def _loaded_libsycl() -> str | None:
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            path = os.fsdecode(line.split(maxsplit=5)[-1].strip())
            if os.path.basename(path).startswith(("libsycl.so", "libsycl-")):
                return path
    return None


def _libraries() -> str:
    """The folder of the runtime's libraries, which pip puts under the prefix above this package."""
    prefix = os.path.abspath(__file__)
    while not os.path.isdir(folder := os.path.join(prefix, _TREE)):
        if prefix == os.path.dirname(prefix):
            raise ActivationError(
                f"no {_TREE} lies above {__file__}; install unified-runtime-rs again, and not "
                "with pip's --target, which leaves its libraries out"
            )
        prefix = os.path.dirname(prefix)
    if ":" in folder or (" " in folder and ";" in folder):
        raise ActivationError(
            f"the dynamic linker cannot take the path {folder}; use an environment whose path has "
            "no colon or semicolon"
        )
    return folder


def _pass_on_to_children(folder: str) -> None:
    """Sets the variables that `urrun` sets."""
    # LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not.
    if " " in folder:
        _put_first("LD_PRELOAD", _PRELOAD)
        _put_first("LD_LIBRARY_PATH", folder)
    else:
        _put_first("LD_PRELOAD", os.path.join(folder, _PRELOAD))
    _put_first("ASAN_OPTIONS", "verify_asan_link_order=0")


def _put_first(variable: str, entry: str) -> None:
    rest = os.environ.get(variable, "")
    if rest.split(":")[0] != entry:
        os.environ[variable] = f"{entry}:{rest}" if rest else entry
