"""Handles across threads, processes and signals."""

import io
import multiprocessing
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs


def test_threads_share_a_file_object(ramp, tmp_path):
    array = hs.open(io.BytesIO((tmp_path / "ramp.h5").read_bytes()))["v"]
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(array.__getitem__, list(range(6)) * 20)), list(ramp) * 20)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_reads(ramp, tmp_path):
    array = hs.open(tmp_path / "ramp.h5")["v"]
    array[...]
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_array_equal(array[...], ramp))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_pickle_holds_no_secret_and_no_relative_path(ramp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage = {"key": "hush", "secret": "hush", "client_kwargs": {"region_name": "eu-west-1"}}
    dataset = hs.open("ramp.h5", storage=storage, trust="http://me:hush@127.0.0.1/data?token=hush")
    pickled = pickle.dumps((dataset, dataset["v"]))
    assert b"hush" not in pickled
    assert b"eu-west-1" in pickled
    monkeypatch.chdir("/")
    dataset, array = pickle.loads(pickled)
    assert list(dataset) == ["v"]
    assert_array_equal(array[...], ramp)


def test_a_writable_handle_does_not_pickle(tmp_path):
    with hs.create(tmp_path / "a.nc", "netcdf3") as dataset, pytest.raises(hs.Error, match="pickled"):
        pickle.dumps(dataset)


ENDLESS_READ = """
import signal, threading, hyperslab
signal.signal(signal.SIGINT, signal.default_int_handler)
array = hyperslab.open("a.h5")["v"]
# This thread gets to speak only if the read lets go of the GIL.
threading.Timer(0.2, print, ["reading"], {"flush": True}).start()
try:
    array.explain()
except KeyboardInterrupt:
    print(array[0, 0])
"""


def test_long_work_releases_the_gil_and_stops_at_ctrl_c(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", (10**6, 10**6), "i1", chunks=(1, 1))[0, 0] = 7
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_READ], cwd=tmp_path, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline() == b"reading\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == b"7\n"
