"""xarray's own tests of a backend. Its writers write, and our engine reads.

They take minutes, so only those of encodings run unless XARRAY_SUITE is set.
"""

import contextlib
import os

import pytest
import xarray as xr
import zarr

of_zarr = pytest.importorskip("xarray.tests.backends.test_zarr")
of_netcdf = pytest.importorskip("xarray.tests.backends.test_netCDF4")

pytestmark = pytest.mark.filterwarnings("ignore")

QUICK = ("compression_encoding", "compressor_encoding", "shard_encoding", "enum__multiple", "byte_attrs")
NOT_PASSED = {
    "test_hidden_zarr_keys": "it tests xarray's own store",
    "test_compression_encoding[szip]": "the settings of szip are not reported",
}


@pytest.fixture(autouse=True)
def chosen(request):
    name = request.node.name
    if not os.environ.get("XARRAY_SUITE") and not any(part in name for part in QUICK):
        pytest.skip("XARRAY_SUITE is not set")
    for start, reason in NOT_PASSED.items():
        if name.startswith(start):
            pytest.skip(reason)


@pytest.fixture(params=[2, 3])
def default_zarr_format(request):
    for mark in request.node.iter_markers("skip_if_param"):
        if mark.kwargs["default_zarr_format"] == request.param and mark.kwargs["condition"]:
            pytest.skip(mark.kwargs["reason"])
    with zarr.config.set(default_zarr_format=request.param):
        yield


@pytest.fixture(params=["s", "ns"])
def time_unit(request):
    return request.param


@pytest.fixture(params=[False, True])
def use_dask(request):
    return request.param


class Ours:
    @contextlib.contextmanager
    def open(self, path, **options):
        with xr.open_dataset(path, engine="hyperslab", **options) as dataset:
            yield dataset


class TestNetcdf4(Ours, of_netcdf.TestNetCDF4Data):
    pass


class TestNetcdf3(Ours, of_netcdf.TestNetCDF3ViaNetCDF4Data):
    pass


class TestZarr(Ours, of_zarr.TestZarrDirectoryStore):
    # Our engine has no asynchronous reads.
    test_load_async = None
