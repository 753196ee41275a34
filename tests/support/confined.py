"""Runs a function in a new process, under a cap on memory and processor time.

An abort, a runaway allocation or an endless loop then fails one test, and does not end the run.
"""

import os
import pickle
import resource
import subprocess
import sys
from pathlib import Path

MEMORY = 2 << 30


def confined(function, *arguments, seconds=60):
    """What `function`, which is defined at the top of a module, returns."""
    # Threads reserve address space, so their number must not depend on the machine.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, Path(__file__)],
        input=pickle.dumps((function, arguments, seconds)),
        capture_output=True,
        env=environment,
        timeout=600,
    )
    assert done.returncode == 0, f"status {done.returncode}: {done.stderr.decode()[-3000:]}"
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    import hyperslab

    hyperslab.set_threads(2)
    function, arguments, seconds = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    pickle.dump(function(*arguments), sys.stdout.buffer)
