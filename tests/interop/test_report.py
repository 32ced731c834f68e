"""The HTML report, as Chromium shows it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import seeded
from harness import guest, run

MARKUP = "<img/src=x/onerror=document.write(7)>"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        chromium = shutil.which("chromium")
        assert chromium, "this test needs Chromium; tools/system-packages installs it"
        quiet = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ]
        command = [
            chromium,
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            *quiet,
        ]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        command += [f"--user-data-dir={file.parent}/profile", "--dump-dom", file.as_uri()]
        self.feed(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + "\n"

    def assert_is_inert(self):
        assert not {tag for tag, _ in self.tags} & {"img", "script", "link", "u"}
        assert not {name for _, attributes in self.tags for name in attributes} & {"src", "href", "onerror"}


def test_a_report_shows_the_job_and_keeps_markup_as_text(tmp_path):
    name = '"><u>in'
    (tmp_path / name).write_text(seeded.prose(1, 5000) + f" {MARKUP}" * 90_000, newline="")
    options = ["-r4", "--no-combiner", "--split-size=50K", "--report=job.html"]
    run("wordcount", name, *options, cwd=tmp_path)
    page = Page(tmp_path / "job.html")
    page.assert_is_inert()
    for words in (
        name,
        MARKUP,
        "Skew",
        "Timeline",
        "Partition sizes",
        "Spills",
        "MAP_INPUT_RECORDS",
        "mapper",
        "host",
    ):
        assert words in page.text
    assert sum(attributes.get("class") == "reduce" for tag, attributes in page.tags if tag == "div") == 4


def test_a_failed_job_gets_its_report(tmp_path):
    run(guest("picky"), "--report=job.html", cwd=tmp_path, piped=f"panic {MARKUP}".encode(), status=1)
    page = Page(tmp_path / "job.html")
    page.assert_is_inert()
    assert "failed" in page.text
    assert f"record: panic {MARKUP}" in page.text
