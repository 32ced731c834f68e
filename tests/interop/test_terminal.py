"""What a job shows on a terminal."""

import contextlib
import os
import pty
import re
import subprocess

from harness import command

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(*options, until="", **settings):
    """Counts the words of a line, whose input stays open until the terminal shows `until`."""
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {
        "TERM": "xterm"
    }
    words = command("wordcount", "--max-time=60", *options)
    shown = b""
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=terminal, stderr=terminal, env=environment | settings
    ) as job:
        os.close(terminal)
        job.stdin.write(b"a \x1b[2Jb\n")
        job.stdin.flush()
        # Reading fails once the job has closed the terminal.
        with contextlib.suppress(OSError):
            while True:
                if until.encode() in shown:
                    job.stdin.close()
                shown += os.read(screen, 4096)
    os.close(screen)
    assert job.returncode == 0, shown
    return shown.decode()


def test_progress_has_a_rate_and_the_summary_colour():
    shown = on_terminal(until="B/s")
    assert "mapping" in shown
    assert COLOUR.search(shown)


def test_no_color():
    assert not COLOUR.search(on_terminal(NO_COLOR="1"))


def test_results_cannot_steer_the_terminal():
    assert on_terminal("--quiet") == "\\u{1b}[2Jb\t1\r\na\t1\r\n"
