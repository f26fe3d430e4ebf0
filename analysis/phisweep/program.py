"""The command `phisweep` that pip installs. It becomes the program that lies in the package."""

import os
import signal
import sys
from pathlib import Path

from . import __path__ as package_folders


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    # An editable installation has one folder for the sources and one for what was built.
    for folder in package_folders:
        if (program := Path(folder, "bin", "phisweep")).exists():
            os.execv(program, [str(program), *sys.argv[1:]])
    sys.exit("error: this installation of phisweep lacks its program; install it again with pip")
