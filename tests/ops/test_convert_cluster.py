"""Conversions and reductions on dask.distributed, with real worker processes."""

import os
import signal

import numpy as np
import pytest
import xarray as xr
import zarr
from distributed import Client, WorkerPlugin

import hyperslab as hs
from convert_files import contents, load, maps, weather
from reduce_files import field, series
from s3_server import s3  # noqa: F401

SERIES = {"chunks": {"time": -1, "y": 64, "x": 128}, "max_memory": "2MB"}


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def killer(witness, store):
    class Killer(WorkerPlugin):
        """Kills one worker, once, when it has written chunks and not yet said so."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and any(store.glob("v/c/*")) and not witness.exists():
                witness.write_text(str((store / "zarr.json").exists()))
                os.kill(os.getpid(), signal.SIGKILL)

    return Killer()


def test_from_s3_to_s3_through_a_spill_with_a_worker_killed(tmp_path, client, s3):  # noqa: F811
    values, store, witness = maps(s3.folder / "in.nc", 12), s3.folder / "out.zarr", tmp_path / "killed"
    client.register_plugin(killer(witness, store), name="killer")
    try:
        options = {"storage": s3.storage, "client": client, "verify": True, **SERIES}
        hs.convert(f"{s3.url}/*.nc", f"{s3.url}/out.zarr", along="time", **options)
    finally:
        client.wait_for_workers(2)
        client.unregister_worker_plugin("killer")
    assert witness.read_text() == "False", "the metadata came before the last chunk"
    np.testing.assert_array_equal(zarr.open_array(store / "v")[:], values)
    assert not [path for path in store.rglob("*") if path.is_file() and ".hyperslab" in str(path)]


def test_a_cluster_writes_and_appends_what_one_machine_does(tmp_path, client):
    days = [weather(tmp_path / f"{day}.nc", [day], offset=280.0 + day) for day in range(5)]
    options = {"chunks": {"time": 2, "lat": 4}, "shards": {"lat": 8}, "append": "time", "verify": True}
    for name, runner in {"here.zarr": None, "there.zarr": client}.items():
        hs.convert(days[:3], tmp_path / name, client=runner, **options)
        hs.convert(hs.open_many(days[3:]), tmp_path / name, client=runner, **options)
    assert contents(tmp_path / "there.zarr") == contents(tmp_path / "here.zarr")
    xr.testing.assert_allclose(load(tmp_path / "there.zarr")["t"][4:], load(days[4])["t"])


def test_a_task_that_fails_leaves_nothing(tmp_path, client):
    maps(tmp_path / "in.nc", 12)
    with open(tmp_path / "in.nc", "r+b") as file:
        file.seek(-200, os.SEEK_END)
        file.write(b"damage")
    with pytest.raises(hs.Error, match=r"in.nc: /v: chunk"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", client=client, **SERIES)
    with pytest.raises(hs.Error, match="only Zarr"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.nc", client=client)
    assert [path.name for path in tmp_path.iterdir()] == ["in.nc"]


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
def test_a_reduction_has_the_same_bits_with_a_worker_killed(tmp_path, client):
    dataset = series(tmp_path / "a.nc", field(400, 30, 40).astype("f8"), range(400), chunks=(9, 30, 40))
    witness = tmp_path / "killed"

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "memory" and key.startswith("_run") and not witness.exists():
                witness.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    try:
        found = dataset.reduce("anomaly:month-of-year", "std:time", client=client)
    finally:
        client.wait_for_workers(2)
        client.unregister_worker_plugin("killer")
    assert witness.exists()
    assert (
        found["t"][...].tobytes() == dataset.reduce("anomaly:month-of-year", "std:time")["t"][...].tobytes()
    )

    options = {"reduce": ["p90:month"], "isel": {"lat": slice(5, 9)}, "max_memory": "1MB"}
    for name, runner in {"here.nc": None, "there.nc": client}.items():
        hs.convert(tmp_path / "a.nc", tmp_path / name, client=runner, **options)
    xr.testing.assert_identical(load(tmp_path / "there.nc"), load(tmp_path / "here.nc"))
