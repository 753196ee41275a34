"""A real S3 server on loopback: rclone, which must be on PATH, serving a temporary directory.

    def test_something(s3):
        shutil.copy(file, s3.folder / "a.nc")
        hs.open(f"{s3.url}/a.nc", storage=s3.storage)

Each test has a bucket of its own. Its objects are the files below `folder`, so the reference
libraries can write what hyperslab reads, and read what it writes.
"""

import atexit
import functools
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from programs import needed

KEY_ID = "dummy-key-id"
SECRET_KEY = "dummy-secret-key"
# How long rclone may overlook a file that a test wrote. With 0, uploads make it spin until it stalls.
CACHE_SECONDS = 0.005


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    folder: Path

    @property
    def url(self):
        """The bucket, with all that was written to `folder` until now."""
        time.sleep(CACHE_SECONDS)
        return f"s3://{self.folder.name}"

    @property
    def storage(self):
        """The `storage=` options that reach it."""
        return {"endpoint": self.endpoint, "access_key_id": KEY_ID, "secret_access_key": SECRET_KEY}

    @property
    def environment(self):
        """The same as variables, for commands and workers."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }


@functools.cache
def shared_server(signed=True):
    """The endpoint and the root directory of one server, which ends with this process."""
    needed("rclone")
    root = Path(tempfile.mkdtemp(prefix="hyperslab-s3-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    command = ["rclone", "serve", "s3", root, "--addr=127.0.0.1:0"]
    command += [f"--auth-key={KEY_ID},{SECRET_KEY}"] * signed
    command += [f"--dir-cache-time={CACHE_SECONDS}s", f"--config={os.devnull}", f"--cache-dir={root}/.cache"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"PATH": os.environ["PATH"]})
    atexit.register(process.kill)
    said = ""
    for line in process.stderr:
        said += line
        if endpoint := re.search(r"http://127\.0\.0\.1:\d+", line):
            # A full pipe would stop the server.
            threading.Thread(target=process.stderr.read, daemon=True).start()
            return endpoint[0], root
    pytest.fail(f"rclone did not start:\n{said}")


def forget_cloud_settings(monkeypatch):
    """Keep the developer's own keys and endpoints out of a test."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def s3(monkeypatch):
    """An empty bucket."""
    endpoint, root = shared_server()
    forget_cloud_settings(monkeypatch)
    # A request that lost its options still goes to this server, and never to Amazon.
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    folder = root / f"bucket-{uuid.uuid4().hex[:12]}"
    folder.mkdir()
    yield Bucket(endpoint, folder)
    shutil.rmtree(folder, ignore_errors=True)
