"""SeaweedFS as S3, and a proxy in front of it that can fail."""

import contextlib
import http.client
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from bench.places import tool
from servers import Handler, answering, free_ports, local_environment, serving, wait_for

KEY, SECRET, BUCKET = "test-access-key", "test-secret-key", "data"


def settings(port: int) -> dict[str, str]:
    """Endpoint and credentials are always given: without them a client asks a cloud's metadata address."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }


class Store:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"s3://{BUCKET}"
        self.settings = settings(port)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.settings["AWS_ENDPOINT_URL"],
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=Config(proxies={}),
        )

    def put(self, objects: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda key: self.client.put_object(Bucket=BUCKET, Key=key, Body=objects[key]), objects
                )
            )

    def contents(self, folder: str) -> dict[str, bytes]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"{folder}/")
        keys = [
            entry["Key"] for page in pages for entry in page.get("Contents", []) if entry["Key"][-1] != "/"
        ]
        return {
            key.removeprefix(f"{folder}/"): self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()
            for key in keys
        }

    def open_uploads(self, folder: str) -> int:
        return len(self.client.list_multipart_uploads(Bucket=BUCKET, Prefix=f"{folder}/").get("Uploads", []))

    def is_up(self) -> bool:
        with contextlib.suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket=BUCKET)
        with contextlib.suppress(BotoCoreError, ClientError):
            self.put({"up": b"yes"})
            return True
        return False


@contextlib.contextmanager
def seaweedfs(folder: Path) -> Iterator[Store]:
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{server}.port{kind}" for server in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command: list[object] = [
        tool("seaweedfs"),
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={folder}",
    ]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=64",
        "-volume.minFreeSpace=0",
    ]
    command += [
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=filer.sock",
    ]
    command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    with serving(command, folder / "log", local_environment()):
        store = Store(ports[0])
        wait_for(store.is_up, pause=0.3)
        yield store


@contextlib.contextmanager
def proxy(store: Store, verdict: Callable[[str, str], str]) -> Iterator[dict[str, str]]:
    """Yields settings that lead through a proxy. For a method and path, `verdict` says what it does.

    That is `pass`; `refuse`, with a 503; `deny`, with a 403; or `lose`, which passes the request on and
    drops the answer. Like Cloudflare R2, it does not complete an upload whose pieces differ in size.
    """
    pieces: dict[str, list[int]] = defaultdict(list)

    class Proxy(Handler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            action = verdict(self.command, self.path)
            sizes = pieces[parse_qs(urlsplit(self.path).query).get("uploadId", [""])[0]]
            if "partNumber" in self.path and action == "pass":
                sizes.append(len(body))
            if self.command == "POST" and len(set(sizes[:-1])) > 1:
                return self.answer(400, b"<Error><Code>InvalidPart</Code></Error>")
            if action in ("refuse", "deny"):
                return self.send_error(503 if action == "refuse" else 403)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", store.port)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                answer = upstream.getresponse()
                content = answer.read()
            if action == "pass":
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with answering(Proxy) as port:
        yield settings(port)


def now_and_then() -> Callable[[str, str], str]:
    """Refuses the first try of each request."""
    seen: set[tuple[str, str]] = set()

    def verdict(method: str, path: str) -> str:
        first = (method, path) not in seen
        seen.add((method, path))
        return "refuse" if first else "pass"

    return verdict
