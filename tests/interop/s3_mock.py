"""A read-only bucket that answers as Amazon's documentation says where SeaweedFS does not."""

import contextlib
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

from s3_store import BUCKET, settings
from servers import Handler, answering


@contextlib.contextmanager
def bucket(
    objects: Mapping[str, bytes], *, allowed: str = "", region: str = "us-east-1", key_id: str = ""
) -> Iterator[dict[str, str]]:
    """Yields the settings that lead to it. Only what starts with `allowed` may be asked for."""

    class Bucket(Handler):
        def do_GET(self) -> None:
            address = urlsplit(self.path)
            query = parse_qs(address.query)
            key = unquote(address.path).removeprefix(f"/{BUCKET}").removeprefix("/")
            prefix = query.get("prefix", [key])[0]
            if f"/{region}/" not in self.headers.get("Authorization", f"/{region}/"):
                self.answer(301, headers={"x-amz-bucket-region": region})
            elif not prefix.startswith(allowed) or key_id not in self.headers.get("Authorization", ""):
                self.answer(403, b"<Error><Code>AccessDenied</Code></Error>")
            elif "list-type" in query:
                self.answer(200, listing({key: objects[key] for key in objects if key.startswith(prefix)}))
            elif key in objects:
                self.send_file(objects[key])
            else:
                self.answer(404)

        do_HEAD = do_GET

    with answering(Bucket) as port:
        yield settings(port)


def listing(objects: Mapping[str, bytes]) -> bytes:
    entries = "".join(
        f'<Contents><Key>{escape(key)}</Key><Size>{len(objects[key])}</Size><ETag>"1"</ETag>'
        "<LastModified>2024-01-31T13:05:00.000Z</LastModified></Contents>"
        for key in sorted(objects)
    )
    return f"<ListBucketResult>{entries}</ListBucketResult>".encode()
