"""Does what the author of a plugin does: makes a project, builds it and runs it."""

import os
import subprocess
from pathlib import Path

from bench.places import MRHOST, ROOT, tool

# Every Rust project of the tests builds here, so that the SDK's dependencies are compiled once.
TARGET_DIR = ROOT / "target/authoring"


def call(*command: object, cwd: Path, path: str | None = None, succeeds: bool = True) -> str:
    """Runs a command with `path` as PATH. Returns its output, or its messages if it is to fail."""
    settings = {"PATH": os.environ["PATH"] if path is None else path, "CARGO_TARGET_DIR": str(TARGET_DIR)}
    words = [str(word) for word in command]
    ended = subprocess.run(
        words, cwd=cwd, env=os.environ | settings, input="", capture_output=True, text=True
    )
    assert (ended.returncode == 0) == succeeds, ended.stdout + ended.stderr
    return ended.stdout if succeeds else ended.stderr


def path_for(language: str) -> str:
    """A PATH with the tools that build a project in `language`."""
    return tool("python-env" if language == "python" else "wasm-toolchain") + os.pathsep + os.environ["PATH"]


def new(parent: Path, name: str, language: str, mrhost: Path = MRHOST) -> Path:
    call(mrhost, "new", name, "--lang", language, cwd=parent)
    return parent / name


def build(project: Path, language: str, mrhost: Path = MRHOST) -> Path:
    call(mrhost, "build", cwd=project, path=path_for(language))
    return project / f"{project.name}.wasm"


def assert_counts_words(component: Path, mrhost: Path = MRHOST) -> None:
    text = component.with_suffix(".txt")
    text.write_text("to be or\nnot to be\n")
    assert call(mrhost, "run", component, text, cwd=component.parent) == "be\t2\nnot\t1\nor\t1\nto\t2\n"
