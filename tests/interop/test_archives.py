"""Archives that other programs made give what their unpacked folders give."""

import gzip
import io
import random
import subprocess
import tarfile
import zipfile

import duckdb
import pytest

import seeded
from bench.places import MRHOST
from harness import contents, guest, run


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members, form=tarfile.PAX_FORMAT):
    """A member's content is bytes, or the kind and target of a link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=form) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """A folder `in`, and archives of it."""
    folder, chance = tmp_path_factory.mktemp("archives"), random.Random(1)
    files = {
        f"{'deep/' * chance.randrange(30)}{word}": seeded.prose(seed, 200).encode()
        for seed, word in enumerate(seeded.words(chance, 20))
    }
    files |= {
        "empty": b"",
        "inner.gz": gzip.compress(b"packed twice"),
        "__MACOSX/._a": b"no",
        ".DS_Store": b"no",
    }
    for name, content in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(content)
    for suffix in ("tar", "tgz", "tar.bz2", "tar.xz", "tar.zst"):
        subprocess.run(["tar", "-caf", f"in.{suffix}", "-C", "in", "."], cwd=folder, check=True)
    (folder / "in.zip").write_bytes(zipped(files.items()))
    (folder / "in.stored.ZIP").write_bytes(zipped(files.items(), zipfile.ZIP_STORED))
    (folder / "in.pax.tar.gz").write_bytes(gzip.compress(tarred(files.items())) + bytes(999))
    run("wordcount", "in", "-r0", "--split-size=3K", "-o", "expected", cwd=folder)
    return folder


SUFFIXES = ["tar", "tgz", "tar.bz2", "tar.xz", "tar.zst", "zip", "stored.ZIP", "pax.tar.gz"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_archive_is_the_folder_of_its_members(packed, suffix, tmp_path):
    run("wordcount", packed / f"in.{suffix}", "-r0", "--split-size=3K", "-o", tmp_path / "out")
    assert contents(tmp_path / "out") == contents(packed / "expected")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_archive_is_an_error(packed, suffix, tmp_path):
    whole = (packed / f"in.{suffix}").read_bytes()
    for length in (0, 512, len(whole) // 1024 * 512):
        (tmp_path / f"cut.{suffix}").write_bytes(whole[:length])
        assert f"cannot read cut.{suffix}" in run("sort", f"cut.{suffix}", cwd=tmp_path, status=1)


def test_a_damaged_member_is_an_error(tmp_path):
    (tmp_path / "a.zip").write_bytes(
        zipped([("a", b"right")], zipfile.ZIP_STORED).replace(b"right", b"wrong")
    )
    assert "checksum" in run("sort", "a.zip", cwd=tmp_path, status=1)


@pytest.mark.parametrize(("suffix", "pack"), [("zip", zipped), ("tar", tarred)])
def test_members_have_formats_and_globs_in_a_store(s3, suffix, pack, tmp_path):
    duckdb.sql("select 'p' as key, 2 as value").write_parquet(str(tmp_path / "t"))
    members = [
        ("README", b"words"),
        ("data/a.csv", b"key,value\nc,1\n"),
        ("data/b.parquet", (tmp_path / "t").read_bytes()),
    ]
    s3.put({f"packed/a.{suffix}": pack(members)})
    assert run("top", f"s3://data/packed/*.{suffix}/data", settings=s3.settings) == "p\t2\nc\t1\n"
    assert "no member" in run("top", f"s3://data/packed/a.{suffix}/none", settings=s3.settings, status=2)


def test_whole_files_and_real_folders(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped([("b.txt", b"k b"), ("a.txt", b"k a")]))
    (tmp_path / "folder.zip").mkdir()
    (tmp_path / "folder.zip/c").write_text("k c")
    assert run("sort", "a.zip", "folder.zip/c", cwd=tmp_path) == "k a\nk b\nk c\n"
    assert run(guest("concat"), "a.zip/*", "--format=whole", cwd=tmp_path) == "k\ta,b\n"
    run("sort", "a.zip", "--format=whole", "-o", "out", cwd=tmp_path)
    assert contents(tmp_path / "out")["part-r-00000"] == (tmp_path / "a.zip").read_bytes() + b"\n"


@pytest.mark.parametrize(
    ("name", "pack"), [("a.zip", zipped), ("a.tgz", lambda members: gzip.compress(tarred(members)))]
)
def test_a_name_is_only_text(name, pack, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / name).write_bytes(pack([("../up", b"a"), (f"{tmp_path}/absolute", b"b")]))
    index = run("inverted-index", name, "--temp-dir=.", "--file=stop-words=/dev/null", cwd=tmp_path / "work")
    assert index == f'a\t["{name}/up"]\nb\t["{name}{tmp_path}/absolute"]\n'
    assert sorted(path.name for path in tmp_path.rglob("*")) == [name, "work"]


def test_links_and_repeated_names_in_tar(tmp_path):
    members = [
        ("a", b"k old"),
        ("a", b"k new"),
        ("b", (tarfile.LNKTYPE, "a")),
        ("c", (tarfile.SYMTYPE, "secret")),
    ]
    (tmp_path / "secret").write_text("k secret")
    (tmp_path / "a.tar").write_bytes(tarred(members) + tarred([("d", b"k joined")]))
    assert "`c` is a link" in run(guest("concat"), "a.tar", cwd=tmp_path, status=1)
    assert run(guest("concat"), "a.tar/{a,b,d}", cwd=tmp_path) == "k\tnew,new,joined\n"


def test_limits_on_disk_and_memory(tmp_path):
    def refusal(name, content, *flags):
        (tmp_path / name).write_bytes(content)
        return run("sort", name, *flags, cwd=tmp_path, status=1)

    large = [("a", b"a\n" * (1 << 20))]
    assert "--max-unpacked" in refusal("a.zip", zipped(large), "--max-unpacked=1M")
    assert "--max-unpacked" in refusal(
        "a.tgz", gzip.compress(tarred([(".hidden", large[0][1])])), "--max-unpacked=1M"
    )
    assert "header is too long" in refusal(
        "b.tgz", gzip.compress(tarred([("a" * (17 << 20), b"")], tarfile.GNU_FORMAT))
    )
    many = [(f"{number}{'a' * 20_000}", b"") for number in range(1000)]
    assert "--memory" in refusal("c.tar", tarred(many), "--memory=32M")
    assert "--memory" in refusal("c.zip", zipped(many), "--memory=32M")
    table = [("t/_delta_log/0.json", b"{}"), ("t/rows", b"a")]
    assert "d.zip/t is a Delta table" in refusal("d.zip", zipped(table))


def test_cat_reads_members_with_the_columns_of_their_folders(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped([("day=1/a.csv", b"name\nAda\n")]))
    words = [MRHOST, "cat", tmp_path / "a.zip", "--output-format=csv"]
    assert subprocess.check_output(words) == b"name,day\nAda,1\n"
