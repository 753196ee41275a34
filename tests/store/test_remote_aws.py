"""AWS's settings lead to the server and the keys that botocore would use, or are refused."""

import re
from urllib.parse import parse_qs, urlsplit

import botocore.config
import botocore.session
import pytest

import hyperslab as hs
from remote_files import VALUES, write_netcdf


def keys(name, token=False):
    return (
        f"aws_access_key_id = {name}\naws_secret_access_key = s\n" + f"aws_session_token = {name}\n" * token
    )


# The config file, the credentials file and the variables. An endpoint is told by the folder in its URL.
FOLLOWED = {
    "the older variable for the profile": (
        "",
        f"[default]\n{keys('a')}[b]\n{keys('b')}[c]\n{keys('c')}",
        {"AWS_DEFAULT_PROFILE": "b", "AWS_PROFILE": "c"},
    ),
    "keys come from one file": (f"[default]\n{keys('config', True)}", f"[default]\n{keys('file')}", {}),
    "a title without the word": (f"[b]\n{keys('no')}[profile b]\n{keys('b')}", "", {"AWS_PROFILE": "b"}),
    "a quoted title": (
        f'[profile "b c"]\n{keys("b")}',
        f"[profile b c]\n{keys('no')}",
        {"AWS_PROFILE": "b c"},
    ),
    "shared entries": ("", f"[DEFAULT]\n{keys('shared')}[default]\n", {}),
    "the environment outranks a role": (
        "[default]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = default\n",
        f"[default]\n{keys('file')}",
        {"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SECURITY_TOKEN": "old"},
    ),
    "keys outrank a process": ("[default]\ncredential_process = false\n", f"[default]\n{keys('file')}", {}),
    "the file of boto 2": (f"[Credentials]\n{keys('old', True)}", "", {"BOTO_CONFIG": "~/CONFIG"}),
    "services": (
        f"[default]\n{keys('a')}endpoint_url = URL/general\nservices = lab\n"
        "[services lab]\nsts =\n  endpoint_url = URL/sts\ns3 =\n  endpoint_url = URL/own\n",
        "",
        {"AWS_ENDPOINT_URL": None},
    ),
    "services without s3": (
        f"[default]\n{keys('a')}endpoint_url = URL/general\nservices = lab\ns3 =\n  endpoint_url = URL/own\n"
        "[services lab]\nsts =\n  endpoint_url = URL/sts\n",
        "",
        {"AWS_ENDPOINT_URL": None},
    ),
    "a variable outranks services": (
        f"[default]\n{keys('a')}services = lab\n[services lab]\ns3 =\n  endpoint_url = URL/own\n",
        "",
        {},
    ),
}
REFUSED = {
    "role_arn": "role_arn = arn:aws:iam::123456789012:role/r\nsource_profile = default\n",
    "sso_session": "sso_session = lab\n",
    "AWS_ROLE_ARN": "web_identity_token_file = token\n",
    "services lab": "services = lab\n",
    "line 2": "[profile unclosed\n",
    "both": "region = a\n[profile default]\nregion = b\n",
}


@pytest.fixture
def settle(web, tmp_path, monkeypatch):
    def write(config, credentials, variables):
        for name, text in {"CONFIG": config, "SHARED_CREDENTIALS": credentials}.items():
            (tmp_path / name).write_text(text.replace("URL", web.url))
            monkeypatch.setenv(f"AWS_{name}_FILE", f"~/{name}")
        for name, value in (variables | {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}).items():
            monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)

    return write


@pytest.mark.parametrize("case", FOLLOWED)
def test_settings_resolve_as_in_botocore(web, settle, case):
    settle(*FOLLOWED[case])
    # Signing a URL makes no request.
    config = botocore.config.Config(signature_version="s3v4")
    client = botocore.session.Session().create_client("s3", "us-east-1", config=config)
    theirs = urlsplit(client.generate_presigned_url("get_object", {"Bucket": "bucket", "Key": "a.nc"}))
    assert f"http://{theirs.netloc}" == web.url
    (file := web.folder / theirs.path[1:]).parent.mkdir(parents=True)
    write_netcdf(file, VALUES[:1, :2, :2])
    hs.open("s3://bucket/a.nc")
    signed, ours = parse_qs(theirs.query), web.log[0].headers
    assert (
        re.search("Credential=([^/]*)", ours["Authorization"])[1]
        == signed["X-Amz-Credential"][0].split("/")[0]
    )
    assert ours.get_all("x-amz-security-token") == signed.get("X-Amz-Security-Token")


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_followed_is_refused_before_any_request(web, settle, words):
    config = f"[default]\n{REFUSED[words]}endpoint_url = URL\n"
    settle(config, f"[default]\nendpoint_url = URL\n{keys('a')}", {"AWS_ENDPOINT_URL": None})
    with pytest.raises(hs.Error, match=words):
        hs.open("s3://bucket/a.nc")
    assert not web.log


def test_the_file_of_the_first_ec2_tools_is_refused(web, settle):
    settle("", "", {"AWS_CREDENTIAL_FILE": "~/CONFIG"})
    with pytest.raises(hs.Error, match="AWS_CREDENTIAL_FILE"):
        hs.open("s3://bucket/a.nc")


def test_the_role_of_the_instance_never_stands_in_for_another(web, settle, monkeypatch):
    settle("", "", {})
    with pytest.raises(FileNotFoundError):
        hs.open("s3://bucket/a.nc", storage={"instance_metadata": True})
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{web.url}/container")
    with pytest.raises(hs.Error, match="FULL_URI"):
        hs.open("s3://bucket/a.nc", storage={"instance_metadata": True})
    assert all(request.path.startswith("/bucket") for request in web.log)
