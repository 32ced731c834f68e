"""The standard plugins are found by name, and clean a corpus together."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import seeded
from bench.places import MRHOST, ROOT
from harness import contents

STANDARD = "decontaminate dedup dedup-lines extract grep language quality sort wordcount"
ENGLISH = """the town library will stay open until late in the evening and there are more seats for those
who want to read with their children because many people have asked that this should be done before
the winter when it is dark"""
GERMAN = "Die Bücherei der Stadt bleibt bis zehn Uhr am Abend geöffnet, und es gibt mehr Plätze für alle."


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mrhost(*arguments, command=MRHOST, status=0):
    ended = subprocess.run([command, *map(str, arguments)], input="", capture_output=True, text=True)
    assert ended.returncode == status, ended.stderr
    return ended.stderr if status else ended.stdout


def objects(folder):
    files = sorted(Path(folder).glob("part-*"))
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


def english(seed):
    return " ".join(random.Random(seed).choices(ENGLISH.split(), k=150))


def test_they_are_listed_and_found_by_name():
    assert " ".join(mrhost("inspect").split("\n", 1)[1].split()) == STANDARD
    assert " ".join(json.loads(mrhost("inspect", "--json"))["standard_plugins"]) == STANDARD
    assert "threshold (float, default 0.8)" in mrhost("inspect", "dedup")
    Path("in").write_text("b a\na\n")
    assert mrhost("run", "sort", "in") == "a\nb a\n"
    assert mrhost("run", "grep", "in", "-Dpattern=a", "--reducer", "wordcount") == "a\t2\n"
    assert "cannot read the plugin nosuch" in mrhost("run", "nosuch", "in", status=2)


def test_a_job_of_the_same_name_comes_first_but_a_folder_does_not():
    Path("in").write_text("b a\n")
    Path("wordcount").mkdir()
    assert mrhost("run", "wordcount", "in") == "a\t1\nb\t1\n"
    shutil.copy(ROOT / "target/plugins/wordcount.wasm", "sort")
    assert mrhost("run", "sort", "in") == "a\t1\nb\t1\n"


def test_any_plugin_that_is_installed_there_is_standard(tmp_path):
    Path("prefix/bin").mkdir(parents=True)
    shutil.copy(MRHOST, "prefix/bin")
    Path("link").symlink_to("prefix/bin/mrhost")
    assert "without the standard plugins" in mrhost("inspect", command=tmp_path / "link", status=2)
    Path("prefix/share/mrhost/plugins").mkdir(parents=True)
    shutil.copy(ROOT / "target/plugins/wordcount.wasm", "prefix/share/mrhost/plugins/mine.wasm")
    Path("in").write_text("a a\n")
    assert mrhost("run", "mine", "in", command=tmp_path / "link") == "a\t2\n"


def test_only_rejects_need_a_folder():
    Path("in.jsonl").write_text('{"text":"a b"}\n{"text":"A B"}\n')
    assert mrhost("run", "dedup", "in.jsonl", "--then", "dedup-lines") == '{"text":"a b"}\n'
    message = mrhost("run", "dedup", "in.jsonl", "-Drejects=true", status=2)
    assert "`rejects-dedup`, which needs a folder; add -o DIR" in message


def test_a_chain_from_crawl_to_corpus():
    question = english(5).split()[40:53]
    pages = {
        "kept": english(1),
        "empty": "",
        "german": GERMAN,
        "short": " ".join(ENGLISH.split()),
        "copy": english(1).upper() + " again",
        "question": english(5),
        "also-kept": english(6),
    }
    with Path("crawl.warc").open("wb") as archive:
        for name, text in pages.items():
            notice = "<p>Thank you for reading" if len(text) > 400 else ""
            html = f"<nav><a href=/>Home</a></nav><p>{text}{notice}".encode("latin-1")
            content = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=latin1\r\n\r\n" + html
            head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {name}\r\n".encode()
            archive.write(b"%sContent-Length: %d\r\n\r\n%s\r\n\r\n" % (head, len(content), content))
    Path("test.jsonl").write_text(json.dumps({"question": " ".join(question)}))

    steps = [f"--then={step}" for step in ("language", "quality", "dedup", "dedup-lines")]
    settings = ["-Dlanguages=eng", "-Ddocuments=3", "-Drejects=true"]
    mrhost("run", "extract", "crawl.warc", *steps, *settings, "-o", "clean")
    against = ["--input", "against=test.jsonl", "--column", "text=question"]
    mrhost("run", "decontaminate", "clean", *against, "-Drejects=true", "-o", "final")

    kept = [(row["url"], row["language"], row["text"]) for row in objects("final")]
    assert kept == [(name, "eng", pages[name] + "\n") for name in ("kept", "also-kept")]
    rejects = {
        folder.name: [(row["url"], row["reject_reason"]) for row in objects(folder)]
        for folder in Path().glob("*/_rejects-*")
    }
    assert rejects == {
        "_rejects-extract": [("empty", "no_text")],
        "_rejects-language": [("german", "other_language")],
        "_rejects-quality": [("short", "too_few_words")],
        "_rejects-dedup": [("copy", "near_duplicate")],
        "_rejects-dedup-lines": [(name, "common_text") for name in ("kept", "question", "also-kept")],
        "_rejects-decontaminate": [("question", "contaminated")],
    }


@pytest.mark.parametrize("step", ["dedup", "dedup-lines", "quality", "language"])
def test_other_columns_pass_through_whatever_the_splits(step):
    texts = [english(number) for number in range(200)]
    tags = [seeded.words(random.Random(number), 2, "ab") for number in range(200)]
    table = pa.table({"n": pa.array(range(200), pa.int16()), "body": texts, "tags": tags})
    pq.write_table(table, "in.parquet", row_group_size=30)
    mrhost("run", step, "in.parquet", "--column", "text=body", "--split-size=9000", "-o", "out.parquet")
    written = pq.read_table("out.parquet")
    assert written.column(1).to_pylist() == texts
    assert written.select(["n", "tags"]).to_pylist() == table.select(["n", "tags"]).to_pylist()
    assert not [name for name in contents(Path("out.parquet")) if "rejects" in name]
