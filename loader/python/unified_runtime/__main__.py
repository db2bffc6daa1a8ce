"""`python -m unified_runtime`: switches the runtime on or off for a whole environment.

The switch is a `.pth` file beside this package, which Python runs as it starts.
"""

import argparse
import site
import sys
from pathlib import Path

from . import ActivationError, _libraries

_SITE_FOLDER = Path(__file__).absolute().parent.parent
_SWITCH = _SITE_FOLDER / "unified_runtime.pth"

# pip does not know of this file, so it must do nothing once the package is uninstalled.
_SWITCH_TEXT = (
    "import importlib.machinery; "
    "importlib.machinery.PathFinder.find_spec('unified_runtime') "
    "and __import__('unified_runtime').activate()\n"
)


def _enable() -> str:
    site_folders = [*site.getsitepackages(), site.getusersitepackages()]
    if _SITE_FOLDER.resolve() not in [Path(folder).resolve() for folder in site_folders]:
        raise ActivationError(
            f"Python runs no .pth file of {_SITE_FOLDER}; install unified-runtime-rs into the "
            "environment itself, or call unified_runtime.activate()"
        )
    # A damaged installation would otherwise fail at every start of Python.
    _libraries()
    _SWITCH.write_text(_SWITCH_TEXT, encoding="ascii")
    return f"enabled by {_SWITCH}; restart any Python or notebook that is running"


def _disable() -> str:
    _SWITCH.unlink(missing_ok=True)
    return "disabled; restart any Python or notebook that is running"


def _status() -> str:
    return f"enabled by {_SWITCH}" if _SWITCH.exists() else "disabled"


def main() -> None:
    """Does what the command line asks for."""
    actions = {"enable": _enable, "disable": _disable, "status": _status}
    parser = argparse.ArgumentParser(
        prog="python -m unified_runtime",
        description="Puts every Python of this environment on unified-runtime-rs, or takes it off.",
    )
    parser.add_argument("action", type=str.lower, choices=actions)
    action = parser.parse_args().action
    try:
        print(actions[action]())
    except ActivationError as error:
        sys.exit(f"cannot {action}: {error}")
    except OSError as error:
        sys.exit(f"cannot {action}: {error}; run it as the owner of the environment")


if __name__ == "__main__":
    main()
