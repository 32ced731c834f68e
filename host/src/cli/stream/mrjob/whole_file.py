"""Runs the `mapper_raw` of an mrjob script, which takes the path and the URI of a whole file.

The arguments are the script and its own. Standard input has the file, decompressed, and then a line feed.
"""

import os
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path


def main() -> None:
    uri = os.environ["mapreduce_map_input_file"]  # noqa: SIM112 - Hadoop names it.
    name = re.sub(r"\.(gz|bz2|zst|xz|lz4|snappy|deflate)$", "", uri.rpartition("/")[2])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
            file.truncate(max(file.tell() - 1, 0))
        sys.argv[:] = [*sys.argv[1:], str(path), uri]
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
