"""Azure Blob Storage on loopback: Microsoft's emulator Azurite, which must be on PATH.

Each test has a container of its own, which Microsoft's client reaches too.
"""

import atexit
import base64
import functools
import os
import re
import shutil
import subprocess
import tempfile
import threading
import uuid
from dataclasses import dataclass
from typing import Any

import pytest

from programs import needed

ACCOUNT = "dummyaccount"
KEY = base64.b64encode(b"dummy-account-key").decode()


@dataclass(frozen=True)
class Container:
    endpoint: str
    client: Any

    @property
    def url(self):
        return f"az://{self.client.container_name}"

    @property
    def place(self):
        """The `storage=` options that find it, without credentials."""
        return {"endpoint": self.endpoint, "account": ACCOUNT}

    @property
    def storage(self):
        return self.place | {"account_key": KEY}

    def upload(self, path, name):
        """Copies a file or a folder into it."""
        for file in filter(os.path.isfile, [path, *path.rglob("*")]):
            self.client.upload_blob(name + str(file).removeprefix(str(path)), file.read_bytes())

    def download(self, folder):
        for name in self.client.list_blob_names():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.client.download_blob(name).readall())


@functools.cache
def shared_endpoint():
    """The URL of an account on one server, which ends with this process."""
    command = [needed("azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", "0", "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--silent", "--skipApiVersionCheck"]
    folder = tempfile.mkdtemp(prefix="hyperslab-azure-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    environment = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    atexit.register(process.kill)
    said = ""
    for line in process.stdout:
        said += line
        if endpoint := re.search(r"listens on (http://127\.0\.0\.1:\d+)", line):
            # A full pipe would stop the server.
            threading.Thread(target=process.stdout.read, daemon=True).start()
            return f"{endpoint[1]}/{ACCOUNT}"
    pytest.fail(f"Azurite did not start:\n{said}")


@pytest.fixture
def azure(web):
    """An empty container. With `web`, a request that lost its options still stays on loopback."""
    # It is slow to import, and few tests need it.
    from azure.storage.blob import ContainerClient

    credential = {"account_name": ACCOUNT, "account_key": KEY}
    client = ContainerClient(shared_endpoint(), f"c{uuid.uuid4().hex[:12]}", credential)
    client.create_container()
    return Container(shared_endpoint(), client)
