"""Azure against its emulator. For Google's XML API, an S3 server and the tests' web server stand in."""

import json
import pickle
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import zarr
from azure.storage.blob import generate_container_sas
from numpy.testing import assert_array_equal

import hyperslab as hs
from azure_server import ACCOUNT, KEY
from http_server import Reply, serve
from remote_files import VALUES, write_netcdf, write_zarr
from s3_server import shared_server

SMALL = VALUES[:4, :6, :8]


def write_days(folder):
    """Files of one step each. Their names need escaping, and one is no match for `day *.nc`."""
    folder.mkdir(parents=True)
    for day in range(2):
        with hs.create(folder / f"day {day}+é&.nc") as file:
            file.create_array("time", (1,), "i4", dims="time", unlimited="time")[...] = day
            file.create_array("t", (1, 6, 8), "i4", dims=("time", "y", "x"))[...] = SMALL[day]
    (folder / "notes.txt").touch()


def test_azure_is_read_listed_and_globbed(azure, tmp_path):
    write_netcdf(tmp_path / "data.nc")
    write_zarr(tmp_path / "a.zarr", SMALL, chunks=(1, 3, 4), shards=(2, 6, 8))
    write_days(tmp_path / "days")
    for name in ("data.nc", "a.zarr", "days"):
        azure.upload(tmp_path / name, f"é/{name}")
    assert_array_equal(hs.open(f"{azure.url}/é/data.nc", storage=azure.storage)["t"][::5], VALUES[::5])
    store = hs.open(f"{azure.url}/é/a.zarr", storage=azure.storage)
    assert list(store) == ["t"]
    assert_array_equal(store["t"][1:3, 4], SMALL[1:3, 4])
    assert_array_equal(hs.open_many(f"{azure.url}/*/days/day *.nc", storage=azure.storage)["t"], SMALL[:2])

    azure.client.delete_blob("é/a.zarr/t/c/1/0/0")
    array = hs.open(f"{azure.url}/é/a.zarr", storage=azure.storage)["t"]
    assert not array[3].any()
    azure.client.delete_container()
    with pytest.raises(hs.Error, match=r"ContainerNotFound|changed|removed"):
        array[0]


def test_azure_is_written_appended_to_and_overwritten(azure, tmp_path):
    write_days(tmp_path / "days")
    target = f"{azure.url}/a b.zarr"
    with hs.create(target, storage=azure.storage) as old:
        old.create_array("old", (3,), "i4")[...] = 1
    first, second = sorted(tmp_path.glob("days/*.nc"))
    hs.convert(first, target, overwrite=True, storage=azure.storage)
    hs.convert(second, target, append="time", verify=True, storage=azure.storage)
    azure.download(tmp_path / "copy")
    group = zarr.open_group(tmp_path / "copy/a b.zarr", mode="r")
    assert sorted(group) == ["t", "time"]
    assert_array_equal(group["t"][...], SMALL[:2])
    assert not [name for name in azure.client.list_blob_names() if "hyperslab" in name]


def test_azure_credentials(azure, tmp_path, monkeypatch):
    write_netcdf(tmp_path / "a.nc", SMALL)
    azure.upload(tmp_path / "a.nc", "a.nc")
    name, url = azure.client.container_name, f"{azure.url}/a.nc"
    sas = generate_container_sas(ACCOUNT, name, KEY, permission="r", expiry=datetime.now(UTC) + timedelta(1))
    connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azure.endpoint};"
    for storage in (azure.place | {"sas_token": f"?{sas}"}, {"connection_string": connection}):
        array = hs.open(url, storage=storage)["t"]
        assert_array_equal(array, SMALL)
        assert not any(secret.encode() in pickle.dumps(array) for secret in (KEY, sas))
    for storage in (azure.place, azure.place | {"account_key": "d3Jvbmc="}):
        with pytest.raises(PermissionError):
            hs.open(url, storage=storage)
    with pytest.raises(ValueError, match="needs the storage option account"):
        hs.open(url)

    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    hadoop = hs.open(f"abfss://{name}@{ACCOUNT}.dfs.core.windows.net/a.nc")["t"]
    assert_array_equal(pickle.loads(pickle.dumps(hadoop)), SMALL)
    azure.client.set_container_access_policy({}, public_access="blob")
    assert_array_equal(hs.open(url, storage={"anonymous": True})["t"], SMALL)


@pytest.fixture
def authorizations(web):
    """Reads a file, and returns the authorizations that the requests carried."""
    (web.folder / "bucket").mkdir()
    write_netcdf(web.folder / "bucket/a.nc", SMALL)

    def read(scheme, **storage):
        web.log.clear()
        storage |= {"endpoint": web.url}
        assert_array_equal(hs.open(f"{scheme}://bucket/a.nc", storage=storage)["t"], SMALL)
        return {request.headers["Authorization"] for request in web.log}

    return read


def test_the_keys_of_one_azure_account_do_not_go_to_another(authorizations, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", KEY)
    assert all(value.startswith(f"SharedKey {ACCOUNT}:") for value in authorizations("az"))
    assert authorizations("az", account="other") == {None}


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_the_metadata_address_is_asked_only_on_request(authorizations, tmp_path, monkeypatch, scheme):
    token = {"access_token": "machine", "expires_in": 3600, "expires_on": "99999999999"}
    with serve(tmp_path) as metadata:
        metadata.alter = lambda *_: Reply(200, json.dumps(token).encode())
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
            monkeypatch.setenv(name, metadata.url.removeprefix("http://"))
        monkeypatch.setenv("IDENTITY_ENDPOINT", metadata.url)
        assert authorizations(scheme, account="a") == {None}
        assert authorizations(scheme, account="a", token="mine") == {"Bearer mine"}
        assert not metadata.log
        assert authorizations(scheme, account="a", instance_metadata=True) == {"Bearer machine"}


def test_a_google_service_account_signs_its_own_token(authorizations, tmp_path, monkeypatch):
    key = subprocess.run(["openssl", "genrsa", "2048"], check=True, capture_output=True, text=True).stdout
    account = {"type": "service_account", "private_key": key, "private_key_id": "1", "client_email": "a@b"}
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("HOME", str(tmp_path))
    (token,) = authorizations("gs", service_account="~/account.json")
    assert token.startswith("Bearer ey") and token.count(".") == 2
    assert authorizations("gs", token="~/account.json").pop().startswith("Bearer ey")
    assert authorizations("gs", token="google_default") == {None}

    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    assert authorizations("gs") == {None}, "an emulator gets no real credentials"
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    assert authorizations("gs") != {None}
    assert authorizations("gs", token="anon") == {None}
    (tmp_path / "account.json").write_text(json.dumps({"type": "external_account"}))
    with pytest.raises(PermissionError, match=r"account\.json gave no credentials"):
        authorizations("gs")


def test_google_is_read_globbed_and_written(web, tmp_path):
    endpoint, root = shared_server(signed=False)
    write_days(root / "google/days")
    storage = {"endpoint": endpoint}
    hs.convert("gs://google/days/day *.nc", "gs://google/a.zarr", verify=True, storage=storage)
    assert_array_equal(zarr.open_array(root / "google/a.zarr/t")[...], SMALL[:2])
    assert sorted(hs.open("gcs://google/a.zarr", storage=storage)) == ["t", "time"]
