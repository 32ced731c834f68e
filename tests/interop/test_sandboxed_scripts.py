"""A Streaming script gives in the sandbox what it gives in CPython."""

import bz2
import gzip
import os
import random
import subprocess
import sys
import zipfile

import pytest

from harness import run, stream
from python_jobs import install, lines, script, write


def sandboxed(folder, source, *flags, status=0, settings=None, text=("a 1", "b 2")):
    write(folder, {"mapper.py": source})
    arguments = ["-input", lines(folder, *text), "-mapper", "mapper.py", "-reducer", "NONE", *flags]
    return stream(*arguments, cwd=folder, status=status, settings=settings).replace("\t\n", "\n")


def native(folder, **variables):
    """What the script that `sandboxed` wrote prints in this interpreter."""
    with (folder / "lines.txt").open() as text:
        command = [sys.executable, "mapper.py"]
        return subprocess.check_output(command, stdin=text, cwd=folder, env=os.environ | variables, text=True)


@pytest.mark.parametrize(
    "start",
    [
        "out = open(sys.stdout.fileno(), 'w', closefd=False)",
        "out = os.fdopen(1, 'w', 1 << 20)",
        "out = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')",
        "out = sys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8')",
        "out = codecs.getwriter('utf-8')(open(1, 'wb', closefd=False))",
        "out = io.StringIO(); atexit.register(lambda: print(out.getvalue(), end=''))",
        "out = Late()",
    ],
)
def test_what_a_script_leaves_in_a_writer_is_written(start, tmp_path):
    source = f"""
        import atexit, codecs, io, os, sys

        class Late(list):
            write = list.append
            def __del__(self):
                sys.stdout.writelines(self)

        {start}

        def main():
            for line in sys.stdin:
                out.write(line)

        main()
    """
    text = [f"line {number}" for number in range(3000)]
    assert sandboxed(tmp_path, source, text=text).splitlines() == text


def test_maxsize_is_that_of_64_bits(tmp_path):
    source = """
        import csv, gzip, sys
        from sys import maxsize
        csv.field_size_limit(sys.maxsize)
        print(min(maxsize, 1_600_000_000_000), -sys.maxsize - 1, sys.stdin.read()[:maxsize].split())
        with gzip.open("words.gz") as file:
            print(file.read())
    """
    (tmp_path / "words.gz").write_bytes(gzip.compress(b"words"))
    assert sandboxed(tmp_path, source, "-files", "words.gz") == native(tmp_path)


LOCAL_TIMES = """
    import sys, time
    from datetime import date, datetime, timezone
    print(time.timezone, time.altzone, time.daylight, time.tzname)
    for seconds in map(int, sys.stdin):
        local, parts = datetime.fromtimestamp(seconds), time.localtime(seconds)
        print(repr(local), local.timestamp(), repr(local.astimezone()), local.astimezone(timezone.utc))
        print(date.fromtimestamp(seconds), tuple(parts), time.mktime(parts), time.ctime(seconds))
        print(time.strftime("%H %z %Z %%z %s", parts), datetime.fromtimestamp(seconds, timezone.utc))
"""


@pytest.mark.parametrize("zone", ["America/Los_Angeles", ":Asia/Kolkata", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_local_times_follow_tz(zone, tmp_path):
    chance = random.Random(1)
    # Summer time ended in Los Angeles at the first of these.
    times = [1604221200 + step * 1800 for step in range(-3, 3)] + chance.sample(range(10**9, 17 * 10**8), 100)
    assert sandboxed(tmp_path, LOCAL_TIMES, "-cmdenv", f"TZ={zone}", text=times) == native(tmp_path, TZ=zone)


def test_an_unknown_zone_fails_only_a_script_that_uses_it(tmp_path):
    assert "no time zone TZ=Mars" in sandboxed(
        tmp_path, LOCAL_TIMES, "-cmdenv", "TZ=Mars", text=[1], status=1
    )
    assert sandboxed(tmp_path, "print(open(0).read(), end='')", "-cmdenv", "TZ=Mars") == "a 1\nb 2\n"


@pytest.mark.parametrize("today", ["date.today()", "datetime.now().date()", "time.strftime('%F')"])
def test_the_date_is_an_error_unless_it_is_given(today, tmp_path):
    source = f"from datetime import date, datetime; import time; open(0).read(); print({today})"
    assert "SOURCE_DATE_EPOCH" in sandboxed(tmp_path, source, status=1)
    assert sandboxed(tmp_path, source, settings={"SOURCE_DATE_EPOCH": "1600000000"}) == "2020-09-13\n"


def test_a_job_has_the_same_maxsize_zone_and_date(tmp_path):
    source = """
        import datetime, sys

        @mrhost.mapper
        def tell(line: str) -> Iterator[tuple[int, str]]:
            yield sys.maxsize, f"{datetime.datetime.now():%F %H:%M}"
    """
    arguments = [script(tmp_path, source), lines(tmp_path, "a"), "--work-dir", tmp_path / "work"]
    assert "SOURCE_DATE_EPOCH" in run(*arguments, status=1)
    for zone, time in ("Asia/Tokyo", "21:26"), ("UTC", "12:26"):
        settings = {"TZ": zone, "SOURCE_DATE_EPOCH": "1600000000"}
        assert run(*arguments, settings=settings) == f"{2**63 - 1}\t2020-09-13 {time}\n"


@pytest.mark.parametrize(
    "source", ["print 'a'", "print(0777)", "xrange(1)", "{}.iteritems()", "import urllib2"]
)
def test_a_mistake_that_is_python_2_says_so(source, tmp_path):
    assert "looks like Python 2" in sandboxed(tmp_path, source, status=1)


def test_the_first_line_names_the_interpreter(tmp_path):
    write(tmp_path, {"bin/python2.7": '#!/bin/sh\ncat > /dev/null; echo "2.7 ran $*"\n'})
    (tmp_path / "bin/python2.7").chmod(0o755)
    source = "#!/usr/bin/env python2.7\r\nopen(0).read(); print(1 / 2)"
    settings = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    for mapper in "mapper.py", "python mapper.py", "python2.7 mapper.py":
        assert "script for Python 2" in sandboxed(tmp_path, source, "-mapper", mapper, status=2)
        ran = sandboxed(tmp_path, source, "-mapper", mapper, "--unsandboxed", settings=settings)
        assert ran == "2.7 ran mapper.py\n"
    assert sandboxed(tmp_path, source, "-mapper", "python3 mapper.py") == "0.5\n"
    assert sandboxed(tmp_path, source.replace("2.7", "3.6")) == "0.5\n"


def test_a_script_imports_installed_packages_and_shipped_archives(tmp_path):
    install(tmp_path / "site", "loud", {"loud/__init__.py": "shout = str.upper"})
    write(tmp_path, {"site/bare.py": "", "helper.py": "from loud import shout"})
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("zipped.py", "END = '!'")
    source = "import sys, helper, zipped; print(helper.shout(sys.stdin.read().split()[0]) + zipped.END)"
    flags = ["-files", "helper.py,more.zip", "-cmdenv", "PYTHONPATH=more.zip"]
    settings = {"PYTHONPATH": str(tmp_path / "site")}
    assert sandboxed(tmp_path, source, *flags, settings=settings) == "A!\n"
    assert "--python-path" in sandboxed(tmp_path, "import bare", settings=settings, status=1)
    assert sandboxed(tmp_path, "import bare; open(0).read()", "--python-path=site") == ""


def test_bz2(tmp_path):
    chance = random.Random(1)
    data = chance.randbytes(150_000) + b"again\n" * 100_000
    (tmp_path / "two.bz2").write_bytes(bz2.compress(data, 1) + bz2.compress(b"more"))
    source = """
        import bz2, sys, zlib
        sys.stdin.read()
        with bz2.open("two.bz2") as file:
            data = file.readline() + file.read()
        packed = bz2.compress(data, 1)
        print(zlib.crc32(data), zlib.crc32(packed), bz2.decompress(packed) == data)
        for damaged in packed[:-9], packed[:99] + packed[100:], b"text":
            try:
                bz2.decompress(damaged)
            except Exception as error:
                print(repr(error))
    """
    assert sandboxed(tmp_path, source, "-files", "two.bz2") == native(tmp_path)


def test_the_scratch_folder_acts_as_a_disk_does(tmp_path):
    source = """
        import os, random, sys, tempfile
        sys.stdin.read()
        chance = random.Random(1)

        def change(mode):
            with open(one, mode) as file:
                file.seek(chance.randrange(9))
                file.write(b"%d" % chance.randrange(1000))

        def read():
            with open(one, "rb") as file:
                return file.read()

        actions = [
            *(lambda mode=mode: change(mode) for mode in ("wb", "ab", "r+b", "xb")),
            read, lambda: os.mkdir(one), lambda: os.rmdir(one), lambda: os.remove(one),
            lambda: os.truncate(one, 5), lambda: sorted(os.listdir(one)), lambda: os.rename(one, other),
        ]
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            for _ in range(1500):
                names = [chance.choices("ab", k=chance.randint(1, 2)) for _ in range(2)]
                one, other = (os.path.join(folder, *parts) for parts in names)
                try:
                    print(chance.choice(actions)(), file=log)
                except OSError:
                    print("refused", file=log)
            log.seek(0)
            print(log.read(), end="")
        print(os.path.exists(folder))
    """
    assert sandboxed(tmp_path, source) == native(tmp_path)


def test_files_can_be_removed_while_they_are_listed(tmp_path):
    source = """
        import os, sys, tempfile
        sys.stdin.read()
        with tempfile.TemporaryDirectory() as folder:
            for number in range(300):
                open(os.path.join(folder, str(number)), "w").close()
            print(len([os.remove(entry.path) for entry in os.scandir(folder)]), os.listdir(folder))
    """
    assert sandboxed(tmp_path, source) == native(tmp_path)


def test_each_task_has_a_scratch_folder_of_its_own(tmp_path):
    source = f"""
        import os, sys
        print(os.listdir("/tmp"), sys.stdin.read().strip())
        os.makedirs({str(tmp_path / "made")!r} if {str(tmp_path)!r}.startswith("/tmp/") else "/tmp/made")
        for change in os.rename, os.link, os.symlink:
            for paths in ("mapper.py", "/tmp/new"), ("/tmp/" + os.listdir("/tmp")[0], "/tmp/../new"):
                try:
                    change(*paths)
                    print("changed")
                except OSError:
                    pass
    """
    assert sandboxed(tmp_path, source, "--split-size=1") == "[] a 1\n[] b 2\n"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("for _ in range(20): tempfile.TemporaryFile().write(bytes(10 << 20))", 0),
        ("file = tempfile.TemporaryFile()\nwhile True: file.write(bytes(1 << 20))", 1),
        ("tempfile.TemporaryFile().truncate(1 << 40)", 1),
        ("for name in range(10**6): os.mkdir(f'/tmp/{name}')", 1),
    ],
)
def test_the_scratch_folder_is_bounded(work, status, tmp_path):
    source = "import os, tempfile; open(0).read()\n" + work
    printed = sandboxed(tmp_path, source, "--plugin-memory=80M", status=status)
    assert "scratch folder; --plugin-memory" in printed if status else printed == ""
