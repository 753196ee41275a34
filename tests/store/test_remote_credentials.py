"""Credentials are found where other tools keep them, go to their own host, and are never shown."""

import base64
import json
import os
import pickle
import ssl
import subprocess
import sys
import traceback

import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Reply, serve
from remote_files import VALUES, write_netcdf, write_zarr

SECRET = "hush1234"
KEYS = {"access_key_id": f"id-{SECRET}", "secret_access_key": SECRET, "session_token": SECRET}
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.fixture
def url(web):
    (web.folder / "bucket").mkdir()
    write_netcdf(web.folder / "bucket/a.nc")
    return f"{web.url}/bucket/a.nc"


@pytest.fixture(params=["query", "password", "bearer", "s3"])
def guarded(request, url):
    """A location and its options, with a secret in one or the other."""
    return {
        "query": (f"{url}?X-Amz-Signature={SECRET}", {}),
        "password": (url.replace("://", f"://me:{SECRET}@"), {}),
        "bearer": (url, {"bearer_token": SECRET}),
        "s3": ("s3://bucket/a.nc", KEYS),
    }[request.param]


def holds_secret(request):
    return any(secret in f"{request.target} {request.headers}" for secret in (SECRET, BASIC))


def sent(web, location, header="Authorization", **storage):
    web.log.clear()
    assert_array_equal(hs.open(location, storage=storage)["t"][-1], VALUES[-1])
    # Only the signature differs between requests.
    (value,) = {request.headers.get(header, "").partition("Signature=")[0] for request in web.log}
    return value or None


def test_http_credentials_in_order(web, url, tmp_path, monkeypatch):
    netrc = tmp_path / "netrc"
    monkeypatch.setenv("NETRC", str(netrc))
    netrc.write_text("machine other.invalid login you password theirs\n")
    assert sent(web, url) is None
    netrc.write_text(f"machine 127.0.0.1 login me password {SECRET}\n")
    assert sent(web, url) == BASIC
    assert sent(web, url, anonymous=True) is None
    assert sent(web, url, bearer_token="t") == "Bearer t"
    assert sent(web, url.replace("://", f"://me:{SECRET}@"), bearer_token="t") == BASIC


def test_s3_credentials_in_order(web, url, tmp_path, monkeypatch):
    location = "s3://bucket/a.nc"
    assert sent(web, location) is None
    (tmp_path / "config").write_text("[profile lab]\nregion = eu-north-1\n")
    profile = "[{0}]\naws_access_key_id = {0}-id\naws_secret_access_key = s\n"
    (tmp_path / "credentials").write_text(profile.format("default") + profile.format("lab"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    assert "Credential=default-id/" in sent(web, location)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert "/eu-north-1/s3/" in sent(web, location)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "variable-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s")
    assert "Credential=variable-id/" in sent(web, location)
    assert "Credential=lab-id/" in sent(web, location, profile="lab")
    assert "Credential=option-id/" in sent(web, location, key="option-id", secret="s")
    assert sent(web, location, "x-amz-security-token", **KEYS) == SECRET
    assert sent(web, location, "x-amz-request-payer", requester_pays=True) == "requester"
    assert sent(web, location, anonymous=True) is None
    with pytest.raises(ValueError, match="nobody"):
        sent(web, location, profile="nobody")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(web, url, tmp_path, monkeypatch, encoding):
    texts = {
        "NETRC": f"machine 127.0.0.1\nlogin me\npassword {SECRET}\n",
        "AWS_SHARED_CREDENTIALS_FILE": "[default]\naws_access_key_id = saved-id\naws_secret_access_key = s\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
        monkeypatch.setenv(name, str(tmp_path / name))
    assert sent(web, url) == BASIC
    assert "Credential=saved-id/" in sent(web, "s3://bucket/a.nc")


def test_the_metadata_service_is_asked_only_on_request(web, url, tmp_path, monkeypatch):
    keys = {"AccessKeyId": "role-id", "SecretAccessKey": "s", "Token": "t"}
    role = json.dumps(keys | {"Expiration": "2999-01-01T00:00:00Z"}).encode()
    with serve(tmp_path) as metadata:
        metadata.alter = lambda request, _: Reply(200, role if request.path.endswith("/role") else b"role")
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.url)
        assert sent(web, "s3://bucket/a.nc") is None
        assert not metadata.log
        assert "Credential=role-id/" in sent(web, "s3://bucket/a.nc", instance_metadata=True)


def test_a_bucket_in_another_region_is_found_once(web, url):
    moved = Reply(301, headers={"x-amz-bucket-region": "ap-south-1"})
    web.alter = lambda request, reply: reply if "/ap-south-1/" in request.headers["Authorization"] else moved
    hs.open("s3://bucket/a.nc", storage=KEYS)
    assert "/ap-south-1/" in sent(web, "s3://bucket/a.nc", **KEYS)


def test_a_query_goes_with_every_key_of_a_store(web):
    write_zarr(web.folder / "a.zarr")
    assert_array_equal(hs.open(f"{web.url}/a.zarr?sig=a%2Bb")["t"][...], VALUES)
    assert all(request.target.endswith("?sig=a%2Bb") for request in web.log)


def test_no_secret_follows_a_redirect_to_another_host(web, guarded):
    location, storage = guarded
    with serve(web.folder) as other:
        web.alter = lambda request, _: Reply(307, headers={"Location": other.url + request.path})
        assert_array_equal(hs.open(location, storage=storage)["t"][...], VALUES)
    assert all(map(holds_secret, web.log))
    assert other.log and not any(map(holds_secret, other.log))


def test_a_token_stays_with_its_host_when_a_file_names_another(web, url):
    references = hs.references(url)
    with serve(web.folder) as other:
        (web.folder / "a.json").write_text(json.dumps(references).replace(web.url, other.url))
        with pytest.raises(PermissionError, match="trust"):
            hs.open(f"{web.url}/a.json")["t"][...]
        dataset = hs.open(f"{web.url}/a.json", storage={"bearer_token": SECRET}, trust=[other.url])
        assert_array_equal(dataset["t"][...], VALUES)
    assert other.log and not any(map(holds_secret, other.log))


def test_no_secret_is_shown_or_pickled(guarded):
    location, storage = guarded
    dataset = hs.open(location, storage=storage)
    for handle in (dataset, dataset["t"]):
        assert SECRET not in f"{handle!r} {handle} {handle._repr_html_()} {pickle.dumps(handle)}"


def test_no_secret_is_in_an_error(web, guarded):
    location, storage = guarded
    quoting = f"<Error><Code>InvalidToken</Code><Token-0>{SECRET}</Token-0></Error>".encode()
    answers = [Reply(status, quoting) for status in (200, 400, 403, 404, 500)]
    answers += [Reply(302, headers={"Location": f"/?{SECRET}"}), Reply(200, b"12", pieces=[b"1"])]
    for answer in answers:
        web.alter = lambda *_, answer=answer: answer
        with pytest.raises(hs.Error, match=r"bucket/a\.nc") as caught:
            hs.open(location, storage=storage | {"retries": 0})
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_https_checks_the_certificate(web, url, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serve(web.folder, tls) as secure:
        location = f"{secure.url}/bucket/a.nc"
        with pytest.raises(OSError, match="certificate"):
            hs.open(location, storage={"retries": 0})
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        assert_array_equal(hs.open("s3://bucket/a.nc", storage={"endpoint": secure.url})["t"][0], VALUES[0])
        monkeypatch.setenv("AWS_CA_BUNDLE", str(key))
        with pytest.raises(ValueError, match=r"key\.pem holds no certificate"):
            hs.open("s3://bucket/a.nc", storage={"endpoint": secure.url})
        # A process loads its root certificates once.
        script = f"import hyperslab; print(hyperslab.open({location!r})['t'][-1, -1, -1])"
        trusting = os.environ | {"SSL_CERT_FILE": str(certificate)}
        assert (
            int(subprocess.check_output([sys.executable, "-c", script], env=trusting)) == VALUES[-1, -1, -1]
        )
