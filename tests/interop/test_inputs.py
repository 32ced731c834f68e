"""What Hadoop and the codecs' own commands write is read, and other binary files are named."""

import gzip
import json
import random
import subprocess
import tarfile
import zipfile

import duckdb
import pytest

import seeded
from hadoop_runner import run_java
from harness import guest, run

WORDS = b"red fox\nred hen\n"
COUNTS = "fox\t1\nhen\t1\nred\t2\n"
COMMANDS = {
    "gz": ["gzip"],
    "bz2": ["bzip2"],
    "xz": ["xz"],
    "lz4": ["lz4"],
    "linked.lz4": ["lz4", "-B4", "-BD", "--no-frame-crc"],
    "zst": ["zstd"],
    "long.zst": ["zstd", "--long=31"],
}


def compress(suffix, content):
    return subprocess.run([*COMMANDS[suffix], "-c"], input=content, capture_output=True, check=True).stdout


def test_hadoop_reads_our_snappy_and_lz4(tmp_path):
    expected = {}
    for name, text in {"large": seeded.prose(1, 40_000), "empty": "\n"}.items():
        for codec in ("snappy", "lz4"):
            folder = tmp_path / f"{name}.{codec}"
            run("wordcount", "-r0", "-o", folder, piped=text.encode())
            (part,) = folder.glob(f"part-*.{codec}")
            expected[part] = run("wordcount", "-r0", piped=text.encode()).encode()
    run_java("Inputs", "expand", *expected)
    for part, plain in expected.items():
        assert part.with_name(f"{part.name}.plain").read_bytes() == plain


def test_we_read_hadoops_compressed_files(tmp_path):
    texts = {"large": seeded.prose(1, 40_000).encode(), "small": WORDS, "empty": b""}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text)
    run_java("Inputs", "compress", *(tmp_path / name for name in texts))
    for name in texts:
        expected = run("wordcount", name, cwd=tmp_path)
        for suffix in ("deflate", "gz", "bz2", "snappy", "lz4"):
            assert run("wordcount", f"{name}.{suffix}", cwd=tmp_path) == expected, (name, suffix)
    for suffix in ("deflate", "snappy", "lz4"):
        stored = (tmp_path / f"large.{suffix}").read_bytes()
        for length in (2, 6, len(stored) // 3, len(stored) - 1):
            (tmp_path / f"cut.{suffix}").write_bytes(stored[:length])
            assert f"cannot read cut.{suffix}" in run("wordcount", f"cut.{suffix}", cwd=tmp_path, status=1)
    assert run("wordcount", piped=(tmp_path / "small.deflate").read_bytes()) == COUNTS
    for suffix in ("snappy", "lz4"):
        stored = (tmp_path / f"small.{suffix}").read_bytes()
        assert f"--format {suffix}" in run("wordcount", piped=stored, status=1)
        assert run("wordcount", "--format", suffix, piped=stored) == COUNTS


def test_a_record_delimiter_gives_hadoops_records(tmp_path):
    file = tmp_path / "in"
    file.write_text("".join(random.Random(1).choices("aab\né", k=5000)))
    delimiters = ["a", "aa", "aba", "aab", "\n\n", "é\n"]
    answers = run_java("Inputs", "records", file, *delimiters).splitlines()
    for delimiter, answer in zip(delimiters, answers, strict=True):
        expected = [bytes.fromhex(record).decode() for record in answer.split(",")[:-1]]
        flags = ["--record-delimiter", delimiter, "--split-size=50", "--output-format=jsonl"]
        printed = run(guest("numbered"), file, *flags)
        assert [json.loads(line)["value"] for line in printed.splitlines()] == expected, delimiter


@pytest.mark.parametrize("suffix", COMMANDS)
def test_a_codec_is_known_by_its_suffix_or_its_first_bytes(tmp_path, suffix):
    stored = compress(suffix, b"red fox\n") + compress(suffix, b"") + compress(suffix, b"red hen\n")
    for name in (f"words.{suffix}", "words", "words.txt"):
        (tmp_path / name).write_bytes(stored)
        assert run("wordcount", tmp_path / name) == COUNTS
    assert run("wordcount", piped=stored) == COUNTS


@pytest.mark.parametrize("suffix", COMMANDS)
def test_a_truncated_file_is_an_error(tmp_path, suffix):
    stored = compress(suffix, seeded.prose(2, 4000).encode())
    name = f"cut.{suffix}"
    for length in (3, 7, len(stored) // 2, len(stored) - 8, len(stored) - 4, len(stored) - 1):
        (tmp_path / name).write_bytes(stored[:length])
        assert f"cannot read {name}" in run("wordcount", name, cwd=tmp_path, status=1), length


def test_zeros_after_gzip_are_padding_and_other_bytes_are_damage():
    assert run("wordcount", piped=gzip.compress(WORDS) + bytes(100_000)) == COUNTS
    assert "invalid gzip header" in run(
        "wordcount", piped=gzip.compress(WORDS) + b"\0some more text", status=1
    )


def test_unnamed_archives_and_foreign_containers_are_refused_by_name(tmp_path):
    (tmp_path / "words").write_bytes(WORDS)
    for name, mode in (("a.bin", "w"), ("a.bin.gz", "w:gz")):
        with tarfile.open(tmp_path / name, mode) as archive:
            archive.add(tmp_path / "words", "words")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as zipped:
        zipped.writestr("words", WORDS)
    (tmp_path / "a.orc").write_bytes(b"ORC\x11\x00\x00\x0a\x06\x12\x04\x08\x02\x50\x00")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (tmp_path / "a.gz").write_bytes(gzip.compress(gzip.compress(WORDS)))
    kinds = {"bin": "tar archive", "bin.gz": "tar archive", "xlsx": "zip archive"}
    kinds |= {"orc": "ORC", "png": "image/png", "gz": "compressed twice"}
    for suffix, kind in kinds.items():
        for job in ("wordcount", "sort", "emp-sort"):
            assert kind in run(job, tmp_path / f"a.{suffix}", status=1), (job, suffix)
    assert "hen\t1" in run("wordcount", tmp_path / "a.bin.gz", "--format", "text")


@pytest.mark.parametrize("word", ["ORCL", "BMW", "ID3", "MZ", "BZh", "PAR1", "GIF", "%PDF", "<html>", "x^2"])
def test_text_that_starts_like_a_binary_file_is_text(word):
    assert run("sort", piped=f"{word} 1\n".encode()) == f"{word} 1\n"


def test_parquet_needs_no_suffix(tmp_path):
    duckdb.sql(
        f"copy (select unnest(['red fox', 'red hen']) as value) to '{tmp_path}/words' (format parquet)"
    )
    assert run("wordcount", tmp_path / "words") == COUNTS
