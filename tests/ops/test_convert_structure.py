"""A copy of HDF5 in HDF5 keeps what readers of NWB, AnnData and MATLAB files need."""

import datetime

import anndata
import h5py
import numpy as np
import pandas as pd
import pynwb
import pytest
from numpy.testing import assert_equal

import hyperslab as hs

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")


@pytest.fixture
def source(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file["g/x"], file["scale"], file["type"] = np.arange(3), np.arange(3.0), np.dtype("i2")
        file["g/same"], file["g/up"] = file["g/x"], file["/"]
        file["soft"], file["outside"] = h5py.SoftLink("/g/x"), h5py.ExternalLink("b.h5", "/y")
        file["r"] = np.array([file["g"].ref, file["type"].ref, h5py.Reference()], h5py.ref_dtype)
        file["table"] = np.array([(1, file["scale"].ref)], [("n", "i4"), ("r", h5py.ref_dtype)])
        file["ascii"] = np.array([b"a"], h5py.string_dtype("ascii"))
        file["g/x"].attrs.update(label=np.bytes_("double"), none=h5py.Empty("f4"), r=file["g"].ref)
        file["g/x"].attrs.update(big=np.array([1], ">i2"), ascii=b"text")
        file["g/x"].dims[0].attach_scale(file["scale"])
    with open(tmp_path / "a.h5", "r+b") as file:
        file.write(b"MATLAB 7.3")
    return tmp_path / "a.h5"


def test_links_references_types_and_the_user_block(source):
    copy = source.with_name("copy.h5")
    hs.convert(source, copy, verify=True, compression="deflate:1")
    assert copy.read_bytes()[:512] == source.read_bytes()[:512]
    with h5py.File(source) as old, h5py.File(copy, "r+") as new:
        assert list(new) == list(old) and new["g/same"] == new["g/x"] and new["g/up"] == new["/"]
        assert (
            new.get("soft", getlink=True).path == "/g/x"
            and new.get("outside", getlink=True).filename == "b.h5"
        )
        assert [new[one].name if one else None for one in new["r"]] == ["/g", "/type", None]
        assert new[new["table"][0]["r"]] == new["g/x"].dims[0][0] == new["scale"]
        assert (
            new[new["g/x"].attrs["r"]] == new["g"]
            and new["ascii"].id.get_type() == old["ascii"].id.get_type()
        )
        for name in old["g/x"].attrs:
            ours, theirs = (file["g/x"].attrs.get_id(name) for file in (new, old))
            assert (ours.get_type(), ours.shape) == (theirs.get_type(), theirs.shape), name
        new["more"] = 1


def test_an_array_without_a_shape_stays_so(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["nothing"] = h5py.Empty("i2")
    hs.convert(tmp_path / "a.h5", tmp_path / "b.h5", verify=True, compression="deflate:1")
    with h5py.File(tmp_path / "b.h5") as file:
        assert file["nothing"][()] == h5py.Empty("i2")


def test_references_that_are_filled_with_a_later_object(tmp_path):
    """As MATLAB writes cell arrays. h5py cannot set such a fill value, so a number is retyped."""
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["z"] = 1
        address = h5py.h5o.get_info(file["z"].id).addr
        file.create_dataset("cells", (4,), "<u8", chunks=(2,), fillvalue=address)[0] = 0
    unsigned, reference = bytes.fromhex("1000000008000000"), bytes.fromhex("1700000008000000")
    path.write_bytes(path.read_bytes().replace(unsigned, reference))
    hs.convert(path, tmp_path / "b.h5")
    with h5py.File(tmp_path / "b.h5") as file:
        assert [file[one].name if one else None for one in file["cells"]] == [None, "/z", "/z", "/z"]


def test_hdf_eos_keeps_its_links_and_its_types(source):
    with h5py.File(source, "r+") as file:
        file["HDFEOS INFORMATION/StructMetadata.0"] = np.bytes_("END")
    assert hs.open(source).links["soft"] == hs.Link("/g/x") and hs.open(source)["r"].holds_references
    hs.convert(source, source.with_name("copy.h5"))
    with h5py.File(source.with_name("copy.h5")) as file:
        assert file["soft"].attrs.get_id("label").dtype == "S6"


def test_each_loss_is_a_note(source):
    with pytest.warns(hs.Note) as notes:
        hs.convert(source, source.with_name("part.h5"), arrays=["r"])
        hs.convert(source, source.with_name("copy.zarr"), arrays=["scale"])
        with hs.open(source, "r+") as ds:
            del ds["table"], ds["g/up"]
        hs.convert(source, source.with_name("copy.nc"))
    told = " ".join(str(note.message) for note in notes)
    assert all(words in told for words in ("written as paths", "user block", "/outside: a link is left out"))


def test_nwb(tmp_path):
    session = pynwb.NWBFile("a test", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    shank = session.create_electrode_group("shank", "", "cortex", session.create_device("probe"))
    session.add_electrode(group=shank, location="cortex")
    region = session.create_electrode_table_region([0], "all")
    series = pynwb.ecephys.ElectricalSeries(name="raw", data=np.arange(5.0), electrodes=region, rate=1.0)
    session.add_acquisition(series)
    session.add_epoch(0.0, 2.0, timeseries=[series])
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
        io.write(session)
    hs.convert(tmp_path / "a.nwb", tmp_path / "copy.h5", verify=True)
    with pynwb.NWBHDF5IO(tmp_path / "copy.h5") as io:
        found = io.read()
        assert found.acquisition["raw"].electrodes.table["group"][0].device.name == "probe"
        assert_equal(found.epochs["timeseries"][0][0].data, [0, 1])


def test_anndata(tmp_path):
    cells = pd.DataFrame(
        {"kind": pd.Categorical(["a", "b"]), "good": [True, False]}, pd.Index(["c0", "c1"], object)
    )
    anndata.AnnData(np.eye(2), cells, uns={"note": "text"}).write_h5ad(tmp_path / "a.h5ad")
    hs.convert(tmp_path / "a.h5ad", tmp_path / "copy.h5", verify=True)
    old, new = (anndata.read_h5ad(tmp_path / name) for name in ("a.h5ad", "copy.h5"))
    pd.testing.assert_frame_equal(new.obs, old.obs)
    assert_equal((new.X, new.uns), (old.X, old.uns))
