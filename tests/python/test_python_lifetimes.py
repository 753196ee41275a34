"""Handles at awkward moments: in signal handlers, in forks, when dropped and when Python ends."""

import gc
import io
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import hyperslab as hs

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def python(script, folder):
    command = [sys.executable, "-c", f"import os, signal, sys, hyperslab as hs, numpy as np\n{script}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("ending", "kept"), [("1 / 0", 7), ("sys.exit(3)", 8), ("pass", 8)])
def test_a_new_file_is_discarded_if_python_dies_of_an_exception(tmp_path, ending, kept):
    with hs.create(tmp_path / "a.nc") as out:
        out.create_array("t", (), "i4")[...] = 7
    script = "def main():\n t = hs.create('a.nc', overwrite=True).create_array('t', (), 'i4')\n t[...] = 8\n "
    python(f"{script}{ending}\nmain()", tmp_path)
    assert hs.open(tmp_path / "a.nc")["t"][()] == kept
    assert os.listdir(tmp_path) == ["a.nc"]


def test_a_close_that_fails_at_a_drop_or_at_the_end_is_reported(tmp_path):
    script = "a, b = map(hs.create, ['a.nc', 'b.nc']); os.mkdir('a.nc'); os.mkdir('b.nc'); del a"
    said = python(script, tmp_path).stderr
    assert "a.nc: it exists" in said
    assert "b.nc: it exists" in said


def test_what_is_taken_from_a_dataset_keeps_it_open(ramp, tmp_path):
    def opened():
        return hs.open(tmp_path / "ramp.h5", "r+")

    takers = [
        lambda: (block for _, block in opened()["v"].blocks()),
        lambda: (block for _, block in opened()["v"].decoded.blocks()),
        lambda: (array[...] for array in opened().walk()),
    ]
    for take in takers:
        taken = take()
        gc.collect()
        assert [part.sum() for part in taken] == [ramp.sum()]


SIGNALS = """
values = np.random.default_rng(0).random((8, 100, 100))
out = hs.create("a" + SUFFIX)
t = out.create_array("t", (4000, 100, 100), "f8", chunks=(1, 100, 100), compression="deflate:9")
for action in (out.close, out.flush, lambda: t[0], lambda: t.attrs.update(a=1)):
    # This timer counts the processor's time, so on a busy machine too it ends during the write.
    signal.signal(signal.SIGVTALRM, lambda *_: action())
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        t[...] = values[0]
    except hs.Error as error:
        print(error.kind)
t[:8] = values
print((t[:8] == values).all())
"""


@pytest.mark.parametrize("suffix", [".nc", ".zarr"])
def test_a_signal_handler_that_comes_back_into_a_write_gets_an_error(tmp_path, suffix):
    done = python(SIGNALS.replace("SUFFIX", repr(suffix)), tmp_path)
    assert done.stdout.split() == ["locked"] * 4 + ["True"], done.stderr


def test_a_file_object_that_comes_back_into_its_own_read_gets_an_error(ramp, tmp_path):
    class Nosy(io.BytesIO):
        array = None

        def read(self, count):
            return self.array[0, 0, 0] if self.array is not None else super().read(count)

    file = Nosy((tmp_path / "ramp.h5").read_bytes())
    file.array = array = hs.open(file)["v"]
    with pytest.raises(hs.Error, match="in use by the call"):
        array[0, 0, 0]


@pytest.mark.parametrize("file_format", ["netcdf3", "netcdf4", "zarr3"])
def test_a_fork_at_any_moment_leaves_a_working_child(tmp_path, file_format):
    with hs.create(tmp_path / "a", file_format) as out:
        layout = {} if file_format == "netcdf3" else {"chunks": (1, 10, 10)}
        layout |= {"shards": (1, 20, 20)} if file_format == "zarr3" else {}
        out.create_array("a", (4, 40, 40), "f4", dims=("t", "y", "x"), unlimited="t", **layout)[...] = 1
    dataset, stop, rng = hs.open(tmp_path / "a"), threading.Event(), np.random.default_rng(0)

    def read():
        while not stop.is_set():
            dataset["a"][:, 7], dataset.keys(), dataset["a"].shape

    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(15):
            time.sleep(rng.uniform(0, 0.002))
            if not (child := os.fork()):
                try:
                    signal.alarm(60)
                    total = dataset["a"][:, 7].sum()
                    dataset.close()
                    os._exit(int(total != 160))
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def test_a_child_does_not_keep_the_lock_of_a_file_that_its_parent_closed(ramp, tmp_path):
    dataset, (reading, writing) = hs.open(tmp_path / "ramp.h5"), os.pipe()
    if not (child := os.fork()):
        os.read(reading, 1)
        os._exit(0)
    try:
        dataset.close()
        hs.open(tmp_path / "ramp.h5", "r+").close()
    finally:
        os.write(writing, b".")
        os.waitpid(child, 0)
