"""Azurite as Azure's blob service."""

import base64
import contextlib
import email.utils
import hmac
import http.client
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from bench.places import tool
from servers import free_ports, local_environment, serving, wait_for

ACCOUNT, KEY = "testaccount", b"a test key"


class Store:
    """The container `data`."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.url = "az://data"
        self.settings = {
            "AZURE_STORAGE_ENDPOINT": f"http://127.0.0.1:{port}/{ACCOUNT}",
            "AZURE_STORAGE_ACCOUNT_NAME": ACCOUNT,
            "AZURE_STORAGE_ACCOUNT_KEY": base64.b64encode(KEY).decode(),
        }

    def request(self, method: str, key: str = "", body: bytes = b"", **query: str) -> bytes:
        """Signs as "Authorize with Shared Key" in Azure's documentation says."""
        path = quote(f"/{ACCOUNT}/data/{key}".rstrip("/"))
        headers = {"x-ms-blob-type": "BlockBlob", "x-ms-date": email.utils.formatdate(usegmt=True)}
        headers["x-ms-version"] = "2021-08-06"
        lines = [method, "", "", str(len(body) or ""), *[""] * 8]
        lines += [f"{name}:{value}" for name, value in headers.items()]
        lines += [f"/{ACCOUNT}{path}", *(f"{name}:{query[name]}" for name in sorted(query))]
        signature = base64.b64encode(hmac.digest(KEY, "\n".join(lines).encode(), "sha256")).decode()
        headers["Authorization"] = f"SharedKey {ACCOUNT}:{signature}"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, f"{path}?{urlencode(query)}", body, headers)
            answer = connection.getresponse()
            assert answer.status < 300, answer.read()
            return answer.read()

    def put(self, objects: Mapping[str, bytes]) -> None:
        for key, content in objects.items():
            self.request("PUT", key, content)

    def contents(self, folder: str) -> dict[str, bytes]:
        listing = self.request("GET", restype="container", comp="list", prefix=f"{folder}/")
        keys = [name.text or "" for name in ElementTree.fromstring(listing).iter("Name")]
        return {key.removeprefix(f"{folder}/"): self.request("GET", key) for key in keys}


@contextlib.contextmanager
def azurite(folder: Path) -> Iterator[Store]:
    store = Store(*free_ports(1))
    command: list[object] = [tool("azurite"), "--blobHost=127.0.0.1", f"--blobPort={store.port}"]
    command += ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    accounts = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{store.settings['AZURE_STORAGE_ACCOUNT_KEY']}"}
    with serving(command, folder / "log", local_environment() | accounts):
        wait_for(lambda: "successfully listens" in (folder / "log").read_text(), pause=0.1)
        store.request("PUT", restype="container")
        yield store
