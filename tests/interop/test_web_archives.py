"""Web archives as crawlers really write them give the records that warcio reads."""

import base64
import gzip
import json
import random
import struct
import subprocess
import zlib
from pathlib import Path

import pyarrow as pa
import pytest

from bench.places import python_environment
from harness import run

JOB = """
from collections.abc import Iterator
from dataclasses import dataclass
import mrhost

@dataclass
class Record:
    target_uri: str
    http_status: int | None
    http_content_type: str | None
    body: BODY

@mrhost.mapper
def show(record: Record) -> Iterator[tuple[None, Record]]:
    yield None, record
"""
WARCIO = """
import base64, json, sys, warcio
for record in warcio.ArchiveIterator(sys.stdin.buffer):
    http = record.http_headers
    print(json.dumps({
        "target_uri": record.rec_headers["WARC-Target-URI"],
        "http_status": int(http.get_statuscode()) if record.rec_type == "response" else None,
        "http_content_type": http and http["Content-Type"],
        "body": base64.b64encode(record.content_stream().read()).decode(),
    }))
"""
WITH_DICTIONARY = """
import sys, zstandard
records = sys.stdin.buffer.read().split(b"|")
dictionary = zstandard.train_dictionary(1024, records)
frames = map(zstandard.ZstdCompressor(dict_data=dictionary).compress, records)
sys.stdout.buffer.write(b"|||".join([dictionary.as_bytes(), b"".join(frames)]))
"""
CODINGS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "X-GZip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: pa.compress(body, "brotli", asbytes=True),
    # A crawler has decompressed it, and left the header.
    "GZIP": bytes,
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def peer(source, given):
    folder = python_environment("warcio", "warcio==1.8.2", "brotlicffi==1.2.1.0", "zstandard==0.26.0")
    return subprocess.run(
        [folder / "python", "-c", source], input=given, capture_output=True, check=True
    ).stdout


def read(archive, *options, body="bytes", name="a.warc", status=0):
    Path(name).write_bytes(archive)
    Path("job.py").write_text(JOB.replace("BODY", body))
    flags = ["-r0", "--unsandboxed", "--output-format=jsonl", *options]
    printed = run(Path("job.py"), name, *flags, status=status)
    return printed if status else [json.loads(line) for line in printed.splitlines()]


def bodies(rows):
    return [row["body"] and base64.b64decode(row["body"]) for row in rows]


def record(content, kind=b"response", address=b"http://a.example/", end=b"\r\n\r\n"):
    head = b"WARC/1.0\r\nWARC-Type: %s\r\nWARC-Target-URI: %s\r\nContent-Length: %d\r\n\r\n"
    return head % (kind, address, len(content)) + content + end


def response(coding, body):
    return record(b"HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\n\r\n%s" % (coding, body))


def random_record(chance):
    body = b"<p>" + chance.randbytes(chance.randint(0, 50)) * chance.randint(1, 100)
    address = chance.choice(
        [b"http://a.example/%d", b"<https://b.example/a b%d>", b"http://c.example/caf\xe9%d"]
    )
    address %= chance.randrange(1000)
    end = chance.choice([b"\r\n\r\n", b"\r\n"])
    kind = chance.choice([b"response"] * 4 + [b"request", b"resource"])
    if kind == b"resource":
        return record(body, kind, address, end)
    status = b"HTTP/1.1 %d Some words" % chance.choice([200, 301, 404])
    coding = chance.choice(list(CODINGS))
    lines = [status if kind == b"response" else b"POST /x HTTP/1.1", b"content-encoding: " + coding.encode()]
    lines += chance.choice([[], [b"Content-Type: text/html"], [b"CONTENT-TYPE: text/plain; name=\xe9"]])
    body = CODINGS[coding](body)
    if chance.random() < 0.5:
        lines.append(b"Transfer-Encoding: chunked")
        size = chance.randint(20, 300)
        chunks = [body[start : start + size] for start in range(0, len(body), size)]
        if coding != "GZIP":
            body = b"".join(b"%X;a=b\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"
    return record(b"\r\n".join([*lines, b"", body]), kind, address, end)


def test_records_are_those_of_warcio():
    chance = random.Random(1)
    records = [random_record(chance) for _ in range(1000)]
    expected = [json.loads(line) for line in peer(WARCIO, b"".join(records)).splitlines()]
    assert [body[:3] for body in bodies(expected)] == [b"<p>"] * 1000
    assert read(b"".join(records), "--split-size=20011") == expected
    assert read(b"".join(map(gzip.compress, records)), name="a.warc.gz") == expected


def test_zstd_with_a_dictionary_in_the_file():
    texts = [b"page number %d of the site" % number for number in range(200)]
    made = peer(WITH_DICTIONARY, b"|".join(record(text, b"resource") for text in texts))
    dictionary, frames = made.split(b"|||")
    for stored in (dictionary, pa.compress(dictionary, "zstd", asbytes=True)):
        archive = struct.pack("<II", 0x184D2A5D, len(stored)) + stored + frames
        assert bodies(read(archive, name="a.warc.zst")) == texts
        assert bodies(read(archive, name="a.warc")) == texts
    assert "truncated" in read(archive[:100], name="a.warc.zst", status=1)


def test_a_body_that_was_cut_gives_its_start():
    text = random.Random(1).randbytes(5000)
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n9\r\ncd"
    packed, joined = bodies(read(response(b"gzip", gzip.compress(text)[:3000]) + record(chunked)))
    assert len(packed) > 2900
    assert text.startswith(packed)
    assert joined == b"abcd"


def test_a_damaged_body_is_a_bad_record_or_none():
    damaged = gzip.compress(b"hello")[:-8] + bytes(8)
    archive = response(b"gzip", damaged) + response(b"zstd", pa.compress(b"fine", "zstd", asbytes=True))
    assert "the HTTP body does not decompress" in read(archive, status=1)
    assert bodies(read(archive, body="bytes | None")) == [None, b"fine"]


def test_the_limit_is_on_each_decompressed_body():
    page = response(b"gzip", gzip.compress(bytes(500_000)))
    assert bodies(read(page * 50, "--max-record-size=1M")) == [bytes(500_000)] * 50
    huge = response(b"gzip", gzip.compress(bytes(30 << 20)))
    assert "--max-record-size" in read(huge, "--max-record-size=1M", body="bytes | None", status=1)
