"""The `hyperslab` command of the wheel.

It stands outside the package and loads the native module alone, because importing the package
imports numpy, which takes longer than most commands do.
"""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    # Python's handler would only act once the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    package = find_spec("hyperslab")
    spec = package and PathFinder.find_spec("hyperslab._native", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        sys.exit("hyperslab: the installation is incomplete: hyperslab._native is missing")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    return int(native.run_command(["hyperslab", *sys.argv[1:]]))
