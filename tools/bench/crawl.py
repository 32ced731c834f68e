"""Web archives of real pages: Debian's handbook in all languages, and the manuals of Apache and SQLite."""

import gzip
import hashlib
import os
import uuid
from pathlib import Path

from bench.data import Dataset, scaled
from bench.places import tool

PACKAGES = ["debian-handbook", "apache2-doc", "sqlite3-doc"]
PAGES = scaled(2000)


def response(url: str, page: bytes) -> bytes:
    content = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + page
    headers = [
        "WARC/1.0",
        "WARC-Type: response",
        f"WARC-Record-ID: <urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>",
        "WARC-Date: 2026-01-01T00:00:00Z",
        f"WARC-Target-URI: {url}",
        "WARC-Identified-Payload-Type: text/html",
        "Content-Type: application/http; msgtype=response",
        f"Content-Length: {len(content)}",
    ]
    return "\r\n".join([*headers, "", ""]).encode() + content + b"\r\n\r\n"


def _crawl(copies: int) -> Dataset:
    """Each further copy has a word of its own after every `the`, so it is no duplicate."""

    def make(folder: Path) -> None:
        roots = [Path(tool("debian-package", package)) for package in PACKAGES]
        pages = [
            (page.relative_to(root), page)
            for root in roots
            for page in root.rglob("*.html")
            if page.is_file()
        ]
        pages.sort(key=lambda page: hashlib.sha256(bytes(page[0])).digest())
        pages = pages[:PAGES]
        folder.mkdir()
        files = os.cpu_count() or 1
        for copy, number in ((copy, number) for copy in range(copies) for number in range(files)):
            with gzip.open(folder / f"{copy}-{number}.warc.gz", "wb", compresslevel=3) as archive:
                for name, page in pages[number::files]:
                    html = page.read_bytes().replace(
                        b" the ", b" the%b " % (b" word%d" % copy if copy else b"")
                    )
                    archive.write(response(f"http://example.org/{copy}/{name}", html))

    return Dataset(f"crawl-{PAGES}-x{copies}", make)


CRAWL = _crawl(1)
LARGE_CRAWL = _crawl(10)
