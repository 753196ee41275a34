"""S3 against a real server, and against a stand-in for what that one cannot be made to do."""

import pickle

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Reply
from remote_files import CHUNKS, VALUES, WRITERS, write_netcdf, write_zarr


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_is_read(s3, kind):
    WRITERS[kind](s3.folder / "a")
    dataset = hs.open(f"{s3.url}/a", storage=s3.storage)
    assert "t" in list(dataset)
    assert_array_equal(dataset["t"][1::3, 5:], VALUES[1::3, 5:])


@pytest.mark.parametrize("name", ["a b+c", "é=&(1)", "100%41#?~"])
def test_keys_are_taken_as_typed(s3, name):
    with hs.create(f"{s3.url}/{name}", format="zarr3", storage=s3.storage) as out:
        out.create_array("t", VALUES.shape, "i4", chunks=CHUNKS)[...] = VALUES
    assert_array_equal(zarr.open_array(s3.folder / name / "t")[...], VALUES)
    dataset = hs.open(f"{s3.url}/{name}", storage=s3.storage)
    assert list(dataset) == ["t"]
    assert_array_equal(dataset["t"][...], VALUES)


def test_a_store_is_updated_and_reads_its_own_writes(s3):
    write_zarr(s3.folder / "a.zarr", shards=(8, 100, 100))
    expected = VALUES.copy()
    with hs.open(f"{s3.url}/a.zarr", "r+", storage=s3.storage) as dataset:
        array = dataset["t"]
        for key, value in [(np.s_[1, 3:70], 7), (np.s_[8:], 0), (np.s_[:, 5], 9)]:
            array[key] = expected[key] = value
            assert_array_equal(array[..., ::3], expected[..., ::3])
    assert_array_equal(zarr.open_array(s3.folder / "a.zarr/t")[...], expected)


def test_wrong_keys_and_names_are_told_apart(s3):
    write_netcdf(s3.folder / "a.nc")
    with pytest.raises(PermissionError, match="403"):
        hs.open(f"{s3.url}/a.nc", storage=s3.storage | {"secret_access_key": "wrong"})
    with pytest.raises(FileNotFoundError, match=r"b\.nc"):
        hs.open(f"{s3.url}/b.nc", storage=s3.storage)
    with pytest.raises(FileNotFoundError, match="NoSuchBucket"):
        hs.open(f"{s3.url}-not/a.nc", storage=s3.storage)


def test_an_unpickled_array_finds_its_keys_in_the_environment(s3, monkeypatch):
    write_netcdf(s3.folder / "a.nc")
    pickled = pickle.dumps(hs.open(f"{s3.url}/a.nc", storage=s3.storage)["t"])
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    assert_array_equal(pickle.loads(pickled)[3], VALUES[3])


def test_a_listing_goes_on_past_its_first_page(web):
    write_zarr(web.folder / "bucket/a.zarr")
    zarr.open_group(web.folder / "bucket/a.zarr").create_group("u")

    def page(name, more=""):
        folder = f"<CommonPrefixes><Prefix>a.zarr/{name}/</Prefix></CommonPrefixes>"
        return Reply(200, f"<ListBucketResult>{folder}{more}</ListBucketResult>".encode())

    def alter(request, reply):
        if "continuation-token=a%2Bb" in request.target:
            return page("u")
        token = "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b</NextContinuationToken>"
        return page("t", token) if "list-type" in request.target else reply

    web.alter = alter
    assert list(hs.open("s3://bucket/a.zarr")) == ["t", "u"]


def test_a_listing_that_breaks_off_is_an_error(web):
    write_zarr(web.folder / "bucket/a.zarr")
    page = Reply(200, b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
    web.alter = lambda request, reply: page if "list-type" in request.target else reply
    with pytest.raises(OSError, match="breaks off"):
        list(hs.open("s3://bucket/a.zarr"))


@pytest.mark.parametrize("answer", [Reply(403), Reply(503), Reply(302, headers={"Location": "/login"})])
def test_a_failed_upload_is_reported(web, answer):
    write_zarr(web.folder / "bucket/a.zarr")
    web.alter = lambda request, reply: answer if request.method == "PUT" else reply
    with (
        pytest.raises(hs.Error, match=f"cannot write t/c/0/0/0: .*{answer.status}"),
        hs.open("s3://bucket/a.zarr", "r+", storage={"retries": 1}) as dataset,
    ):
        dataset["t"][0, 0, 0] = 1


@pytest.mark.parametrize("body", [b"<Error><Code>InternalError</Code></Error>", b"<html></html>", b""])
def test_a_success_that_is_no_listing_is_an_error(web, body):
    write_zarr(web.folder / "bucket/a.zarr")
    web.alter = lambda request, reply: Reply(200, body) if "list-type" in request.target else reply
    with pytest.raises(OSError, match="cannot list"):
        list(hs.open("s3://bucket/a.zarr", storage={"retries": 1}))


def test_an_upload_that_fails_with_status_200_is_repeated(web):
    write_zarr(web.folder / "bucket/a.zarr")
    answers = [Reply(200), Reply(200, b"<?xml version='1.0'?>\n<Error><Code>SlowDown</Code></Error>")]
    web.alter = lambda request, reply: answers.pop() if request.method == "PUT" else reply
    with hs.open("s3://bucket/a.zarr", "r+") as dataset:
        dataset["t"][0, 0, 0] = 1
    assert not answers


def test_odd_keys_do_not_spoil_a_listing(web):
    (web.folder / "bucket/d").mkdir(parents=True)
    write_netcdf(web.folder / "bucket/d/a b+\t.nc")
    page = "".join(f"<Contents><Key>d/{key}</Key></Contents>" for key in ("", "..", "%01", "a+b%2B%09.nc"))
    page += "".join(f"<CommonPrefixes><Prefix>d/{name}/</Prefix></CommonPrefixes>" for name in ("", "."))
    listing = Reply(
        200, f"<ListBucketResult>{page}<EncodingType>url</EncodingType></ListBucketResult>".encode()
    )
    web.alter = lambda request, reply: listing if "encoding-type=url" in request.target else reply
    assert_array_equal(hs.open_many("s3://bucket/d/*.nc")["t"][0], VALUES[0])


def test_a_bucket_that_has_gone_is_not_fill(web):
    write_zarr(web.folder / "bucket/a.zarr")
    array = hs.open("s3://bucket/a.zarr")["t"]
    web.alter = lambda *_: Reply(404, b"<Error><Code>NoSuchBucket</Code></Error>")
    with pytest.raises(hs.Error, match=r"NoSuchBucket|removed"):
        array[...]


@pytest.mark.parametrize("key", ["/a.zarr", "d//a.zarr", "a.zarr//"])
def test_a_url_with_a_doubled_slash_is_not_written_to(s3, key):
    with pytest.raises(ValueError, match="doubled slash"):
        hs.create(f"{s3.url}/{key}", format="zarr3", storage=s3.storage)
    assert not list(s3.folder.iterdir())


def test_a_web_server_is_never_written_to(web):
    write_zarr(web.folder / "a.zarr")
    with pytest.raises(hs.Error, match="s3://"), hs.open(f"{web.url}/a.zarr", "r+") as dataset:
        dataset["t"][0, 0, 0] = 1
    assert {request.method for request in web.log} == {"GET"}
