"""Web servers that redirect, compress and set limits, and a mock of the Hugging Face Hub."""

import contextlib
import gzip
import json
import ssl
import subprocess
import zlib
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pyarrow as pa
import pytest

import seeded
from harness import command, run
from servers import Handler, answering, local_environment

TEXT = seeded.prose(1, 5000).encode()


@contextlib.contextmanager
def site(answer, tls=None):
    """Yields its address and the requests so far. `answer` gets each request."""
    requests = []

    class Site(Handler):
        def do_GET(self):
            requests.append(self)
            answer(self)

    with answering(Site, tls) as port:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{port}", requests


def test_a_redirect_out_of_https_is_not_followed(tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out certificate"
    make += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    trust = {"SSL_CERT_FILE": str(tmp_path / "certificate")}
    with (
        site(lambda request: request.send_file(TEXT)) as (plain, reached),
        site(lambda request: request.answer(302, headers={"Location": f"{plain}/in?signature=1"}), tls) as (
            safe,
            _,
        ),
        site(lambda request: request.answer(302, headers={"Location": safe})) as (first, _),
    ):
        for address in (safe, first):
            assert "without encryption" in run("sort", f"{address}/in", settings=trust, status=1)
        assert reached == []


def test_the_target_of_a_redirect_is_kept_until_it_expires():
    def serve(request):
        if request.path == "/in":
            request.answer(302, headers={"Location": f"/signed?{len(requests) // 20}"})
        elif request.path == f"/signed?{len(requests) // 20}":
            request.send_file(TEXT)
        else:
            request.answer(403)

    with site(serve) as (url, requests):
        output = run("sort", f"{url}/in", f"--split-size={len(TEXT) // 24}", "--threads=1")
    assert output == run("sort", piped=TEXT)
    assert [request.path for request in requests].count("/in") == 1 + len(requests) // 20 > 1


@pytest.mark.parametrize("header", [{"Retry-After": "300"}, {"RateLimit": '"resolvers";r=0;t=300'}])
def test_a_long_wait_is_shown_and_can_be_ended(header):
    with site(lambda request: request.answer(429, headers=header)) as (url, requests):
        words = command("sort", f"{url}/in")
        with subprocess.Popen(words, env=local_environment(), stderr=subprocess.PIPE, text=True) as job:
            assert any(f"waiting 300 s to read {url}/in" in line for line in job.stderr)
            job.terminate()
            assert "cancelled" in job.stderr.read()
    assert (job.returncode, len(requests)) == (143, 1)


def test_a_job_goes_on_after_the_wait():
    def serve(request):
        return (
            request.answer(429, headers={"Retry-After": "1"})
            if len(requests) == 2
            else request.send_file(TEXT)
        )

    with site(serve) as (url, requests):
        assert run("sort", f"{url}/in", "--strict") == run("sort", piped=TEXT)


@pytest.mark.parametrize(
    ("name", "encoding", "body"),
    [
        ("in", "gzip", gzip.compress(TEXT)),
        ("in", "deflate", zlib.compress(TEXT)),
        ("in", "br", pa.compress(TEXT, "brotli", asbytes=True)),
        ("in", "gzip, zstd", pa.compress(gzip.compress(TEXT), "zstd", asbytes=True)),
        ("in.gz", "gzip", gzip.compress(TEXT)),
        ("in.gz", "gzip", gzip.compress(gzip.compress(TEXT))),
    ],
    ids=["gzip", "deflate", "br", "two", "mislabelled", "twice"],
)
def test_content_encoding_is_undone(name, encoding, body):
    with site(lambda request: request.send_file(body, {"Content-Encoding": encoding})) as (url, _):
        assert run("sort", f"{url}/{name}") == run("sort", piped=TEXT)
    with site(lambda request: request.send_file(body[:-9], {"Content-Encoding": encoding})) as (url, _):
        assert f"{url}/{name}" in run("sort", f"{url}/{name}", status=1)


def test_an_unknown_encoding_is_refused():
    with site(lambda request: request.send_file(TEXT, {"Content-Encoding": "compress"})) as (url, _):
        assert "`compress` is unknown" in run("sort", f"{url}/in", status=1)


COMMITS = {
    "c1": {"data/a.txt": b"old\n"},
    "c2": {
        ".gitattributes": b"hidden\n",
        "README.md": b"readme\n",
        "data/a.txt": b"a\n",
        "data/b #%.txt": b"b\n",
        "data/deep/c.txt": b"c\n",
        "data/empty.txt": b"",
        "large.lfs": TEXT,
    },
}


@pytest.fixture
def hub():
    """A private data set, whose listings have short pages. It gives files only by a commit."""
    revisions = {"main": "c2", "v1": "c1", "c1": "c1", "refs/convert/parquet": "c1"}

    def tree(request, commit, folder, query):
        start = f"{folder}/".lstrip("/")
        files = {path: len(content) for path, content in COMMITS[commit].items() if path.startswith(start)}
        if not files:
            return request.answer(404, headers={"X-Error-Code": "EntryNotFound"})
        entries = [{"type": "directory", "path": f"{start}sub", "size": 0}]
        entries += [
            {"type": "file", "path": path, "size": size}
            for path, size in files.items()
            if query["recursive"] == ["true"] or "/" not in path.removeprefix(start)
        ]
        at = int(query.get("cursor", [0])[0])
        link = f'<{url}{request.path.split("&")[0]}&cursor={at + 2}>; rel="next"'
        return request.answer(
            200, json.dumps(entries[at : at + 2]).encode(), {"Link": link} if entries[at + 2 :] else {}
        )

    def serve(request):
        address = urlsplit(request.path)
        if request.headers["Authorization"] != "Bearer test-token":
            return request.answer(401, headers={"X-Error-Message": "Invalid username or password."})
        match [unquote(name) for name in address.path.split("/")[1:]]:
            case ["api", "datasets", "me", "set", "revision", revision] if revision in revisions:
                request.answer(200, json.dumps({"id": "me/set", "sha": revisions[revision]}).encode())
            case ["api", "datasets", "me", "set", "tree", commit, *folder] if commit in COMMITS:
                tree(request, commit, "".join(folder), parse_qs(address.query))
            case ["datasets", "me", "set", "resolve", commit, "large.lfs"] if commit in COMMITS:
                request.answer(302, headers={"Location": f"{storage}/blob?signature=1"})
            case ["datasets", "me", "set", "resolve", commit, *path] if commit in COMMITS:
                request.answer(307, headers={"Location": f"/cache/{commit}/{quote('/'.join(path))}"})
            case ["cache", commit, *path]:
                request.send_file(COMMITS[commit]["/".join(path)])
            case _:
                request.answer(404, headers={"X-Error-Message": "Invalid rev id"})
        return None

    with site(lambda request: request.send_file(TEXT)) as (storage, fetches), site(serve) as (url, requests):
        yield {"HF_ENDPOINT": url, "HF_TOKEN": "test-token"}, requests, fetches


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/data", "a b c"),
        ("/data/*.txt", "a b"),
        ("/**/*.txt", "a b c"),
        ("/{README.md,data/a.txt}", "a readme"),
        ("/data/empty.txt", ""),
        ("@v1", "old"),
        ("@c1/data/a.txt", "old"),
        ("@refs/convert/parquet/data", "old"),
        ("@refs%2Fconvert%2Fparquet/data", "old"),
    ],
)
def test_a_data_set_has_folders_globs_and_revisions(hub, path, expected):
    assert run("sort", f"hf://datasets/me/set{path}", settings=hub[0]).split() == expected.split()


def test_the_token_goes_only_to_the_hub_which_is_asked_once_for_a_file(hub):
    settings, requests, fetches = hub
    output = run("sort", "hf://datasets/me/set/large.lfs", "--split-size=10K", settings=settings)
    assert output == run("sort", piped=TEXT)
    assert sum("/resolve/" in request.path for request in requests) == 1
    assert len(fetches) > 5
    assert [fetch.headers["Authorization"] for fetch in fetches] == [None] * len(fetches)


def test_mistakes_with_a_data_set_are_named(hub):
    settings = hub[0]
    assert "needs HF_TOKEN" in run(
        "sort", "hf://datasets/me/set", settings=settings | {"HF_TOKEN": ""}, status=1
    )
    assert "Invalid rev id" in run("sort", "hf://datasets/me/set@v9", settings=settings, status=2)
    assert "no object matches" in run("sort", "hf://datasets/me/set/none", settings=settings, status=2)
    assert "OWNER/NAME" in run("sort", "hf://me/set", settings=settings, status=2)
    assert "can only be read" in run("sort", "-o", "hf://datasets/me/set/out", settings=settings, status=2)
