"""Statistics over dimensions against numpy, on random shapes, chunks and budgets."""

import json
from functools import partial

import h5py
import numpy as np
import pytest

import hyperslab as hs
from reduce_files import assert_close, field, reduced, series, write

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def unless_empty(statistic):
    return lambda values, axis: np.where(np.isnan(values).all(axis), np.nan, statistic(values, axis))


STATISTICS = {
    "mean": np.nanmean,
    "std": np.nanstd,
    "var": np.nanvar,
    "min": np.nanmin,
    "max": np.nanmax,
    "sum": unless_empty(np.nansum),
    "count": lambda values, axis: (~np.isnan(values)).sum(axis),
    "median": np.nanmedian,
    "p95": partial(np.nanpercentile, q=95),
    "p2.5": partial(np.nanpercentile, q=2.5),
    "above=281.5": unless_empty(lambda values, axis: (values > 281.5).sum(axis)),
    "below=275": unless_empty(lambda values, axis: (values < 275).sum(axis)),
    "anomaly": lambda values, axis: values - np.nanmean(values, axis, keepdims=True),
}


@pytest.mark.parametrize("seed", range(12))
def test_any_statistic_over_any_axes_in_any_memory(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rank = seed % 4 + 1
    shape = rng.integers(1, (3000, 90, 24, 11)[rank - 1], rank, endpoint=True)
    values = field(*shape, holes=rng.choice([0, 0.2, 0.9])).astype(rng.choice(["f4", "f8"]))
    chunks = [rng.integers(1, min(length, (200, 14, 6, 4)[rank - 1]), endpoint=True) for length in shape]
    dims = "abcd"[:rank]
    dataset = write(tmp_path / "a.nc", chunks, t=(" ".join(dims), values, {}))
    for statistic, oracle in STATISTICS.items():
        axes = tuple(sorted(rng.choice(rank, rng.integers(1, rank, endpoint=True), replace=False)))
        cut = [slice(None), slice(None, None, -2), list(rng.integers(0, shape[0], 5))][rng.integers(3)]
        step = f"{statistic}:{','.join(dims[axis] for axis in axes)}"
        found = reduced(dataset, step, isel={"a": cut}, max_memory=rng.choice(["24kB", "1GB"]))
        assert_close(found, oracle(values[cut].astype("f8"), axis=axes), atol=1e-9)


@pytest.mark.parametrize("step", ["p99.9:a", "median:a", "p30:a,b", "p0:a,b"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_group_larger_than_the_memory_has_an_exact_percentile(tmp_path, step, dtype):
    values = (field(9001, 2, holes=0.1) - 280).astype(dtype).round(2)
    dataset = write(tmp_path / "a.nc", (300, 2), t=("a b", values, {}))
    np.testing.assert_array_equal(reduced(dataset, step, max_memory="30kB"), reduced(dataset, step))


def test_the_threads_do_not_change_a_bit(tmp_path):
    values = 101325 + np.random.default_rng(0).normal(0, 0.5, (300, 40, 50))
    dataset, results = write(tmp_path / "a.nc", (7, 40, 50), t=("a b c", values, {})), []
    try:
        for threads in (1, 3):
            hs.set_threads(threads)
            results.append([reduced(dataset, step).tobytes() for step in ("std:a", "mean:a,b,c")])
    finally:
        hs.set_threads(0)
    assert results[0] == results[1]
    assert_close(reduced(dataset, "std:a"), values.std(0), rtol=1e-12)


def test_infinities_and_thresholds(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["t"] = np.array([[0.1, np.inf, -np.inf], [0.1, 1, -np.inf], [0.2, 2, -np.inf]], "f4")
    dataset = hs.open(tmp_path / "a.h5")
    assert reduced(dataset, "above=0.1:dim_0").tolist() == [1, 3, 0]
    assert reduced(dataset, "max:dim_0").tolist()[1:] == [np.inf, -np.inf]
    assert reduced(dataset, "mean:dim_0").tolist()[1:] == [np.inf, -np.inf]
    assert reduced(dataset, "median:dim_0").tolist()[1:] == [2, -np.inf]


@pytest.mark.parametrize("dtype", ["i1", ">u2", "i8", "f2", "?"])
def test_other_types_give_floats(tmp_path, dtype):
    values = (np.arange(24).reshape(4, 6) % 5).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["t"] = values
    result = hs.open(tmp_path / "a.h5").reduce("sum:dim_0")["t"]
    assert (result.dims, result.dtype) == (("dim_1",), "f4" if dtype == "f2" else "f8")
    assert result[...].tolist() == values.sum(0, "f8").tolist()


@pytest.mark.parametrize(
    ("steps", "passes"),
    [
        (["mean:month"], 1),
        (["max:day", "mean:month-of-year", "mean:area"], 1),
        (["p90:time"], 1),
        (["anomaly:month-of-year", "std:area"], 2),
    ],
)
@pytest.mark.parametrize("chunks", [(1, 12, 20), (50, 5, 7)])
def test_each_chunk_is_decoded_once(tmp_path, command, steps, passes, chunks):
    series(tmp_path / "a.nc", field(200, 12, 20), np.arange(200) / 2, chunks=chunks)
    flags = [word for step in steps for word in ("--reduce", step)]
    plain, plan = (json.loads(command("get", "a.nc", "t", "--explain", *more).stdout) for more in ([], flags))
    assert (plan["chunks"], plan["bytes"]) == (passes * plain["chunks"], passes * plain["bytes"])


def test_a_percentile_in_little_memory_decodes_once_through_a_temporary_file(tmp_path, command):
    values = field(200, 12, 20)
    dataset = series(tmp_path / "a.nc", values, np.arange(200), chunks=(1, 12, 20))
    plan = command("get", "a.nc", "t", "--reduce", "p95:time", "--max-memory", "60kB", "--explain")
    assert json.loads(plan.stdout)["chunks"] == 200
    assert_close(reduced(dataset, "p95:time", max_memory="60kB"), np.percentile(values, 95, 0))
    with pytest.raises(hs.Error, match=r"a.nc: /t: reducing one chunk takes \d+kB"):
        dataset.reduce("mean:time", max_memory="1kB")
