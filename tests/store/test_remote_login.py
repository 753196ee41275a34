"""Logins by redirect and cookie, against two loopback hosts that behave as Earthdata's are documented to."""

import base64
import itertools
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Reply, serve
from remote_files import VALUES, write_netcdf, write_zarr

BASIC = "Basic " + base64.b64encode(b"me:hush").decode()


class Site:
    """The data is on 127.0.0.1, and the login on localhost."""

    def __init__(self, data, login):
        self.data, self.login, self.session, self.states = data, login, "first", itertools.count()
        data.alter, login.alter = self.guard, self.check_password

    def guard(self, request, reply):
        cookies = dict(pair.split("=") for pair in request.headers.get("Cookie", "").split("; ") if pair)
        query = parse_qs(urlsplit(request.target).query)
        if request.path == "/callback":
            if query["state"] != [cookies.get("state")]:
                return Reply(400)
            cookie = f"session={self.session}; Path=/; HttpOnly"
            return Reply(302, headers={"Location": query["to"][0], "Set-Cookie": cookie})
        if cookies.get("session") == self.session:
            return reply
        state, login = next(self.states), self.login.url.replace("127.0.0.1", "localhost")
        onwards = f"{login}/authorize?state={state}&to={quote(request.path)}"
        return Reply(302, headers={"Location": onwards, "Set-Cookie": f"state={state}; Path=/"})

    def check_password(self, request, _):
        if request.headers["Authorization"] != BASIC:
            return Reply(401)
        back = f"{self.data.url}/callback?{urlsplit(request.target).query}"
        return Reply(302, headers={"Location": back, "Set-Cookie": "login=1; Domain=127.0.0.1"})


@pytest.fixture
def site(web, tmp_path, monkeypatch):
    write_netcdf(web.folder / "a.nc")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    (tmp_path / "netrc").write_text(
        "machine localhost login me password hush\ndefault login any password any\n"
    )
    with serve(tmp_path) as login:
        yield Site(web, login)


def test_each_host_gets_only_what_is_its_own(site):
    array = hs.open(f"{site.data.url}/a.nc", storage={"bearer_token": "t"})["t"]
    assert_array_equal(array[...], VALUES)
    assert len(site.login.log) == 1
    assert {request.headers["Authorization"] for request in site.data.log} == {"Bearer t"}
    assert not any("login" in request.headers.get("Cookie", "") for request in site.data.log)
    assert not any(request.headers["Cookie"] for request in site.login.log)


def test_a_session_that_expires_is_renewed_by_requests_side_by_side(site):
    write_zarr(site.data.folder / "a.zarr")
    array = hs.open(f"{site.data.url}/a.zarr")["t"]
    site.session = "second"
    assert_array_equal(array[...], VALUES)
    assert not any(request.headers["Authorization"] for request in site.data.log)


def test_a_refusal_names_the_host_that_wants_the_password(site, tmp_path):
    url = f"{site.data.url}/a.nc"
    with pytest.raises(PermissionError, match=r"401.*localhost; no credentials were sent.*netrc"):
        hs.open(url, storage={"anonymous": True})
    (tmp_path / "netrc").write_text("machine localhost login me password wrong\n")
    with pytest.raises(PermissionError, match=r"401.*localhost$"):
        hs.open(url)


def test_a_netrc_entry_that_cannot_be_read_spoils_no_other_and_is_not_quoted(site, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", "~/netrc")
    mail = "machine mail.invalid login you port 993 password theirs\n"
    (tmp_path / "netrc").write_text(f"{mail}\n# Earthdata\nmachine localhost\n\tlogin me\n\tpassword hush\n")
    hs.open(f"{site.data.url}/a.nc")
    (tmp_path / "netrc").write_text("machine localhost login me password two hush\n")
    with pytest.raises(PermissionError, match="its entry in the netrc file") as raised:
        hs.open(f"{site.data.url}/a.nc")
    assert "hush" not in str(raised.value)
