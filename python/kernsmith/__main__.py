"""The `kernsmith` command, which is also `python -m kernsmith`."""

import signal
import sys

from . import _core

# -P keeps a `kernsmith` folder in the working directory from being imported in place of this package.
_RELAUNCH = [sys.executable, "-P", "-m", "kernsmith"]


def main() -> int:
    """Run the command on this process's arguments, and return its exit status."""
    # Python's handler only sets a flag, which the command never looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_command(_RELAUNCH, sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
