"""Runs `cargo component`, which is installed on first use."""

import os
import subprocess
from pathlib import Path

from bench.places import tool

DEFAULT_TARGET = "wasm32-wasip1"
TARGETS = (DEFAULT_TARGET, "wasm32-unknown-unknown")


def build(project: Path, target: str, target_dir: Path, *arguments: str) -> Path:
    """Makes a release build, and returns the folder of its components."""
    settings = dict(line.split("=", 1) for line in tool("cargo-component-env", target).splitlines())
    command = ["cargo", "component", "build", "--release", f"--target-dir={target_dir}", *arguments]
    if target != DEFAULT_TARGET:
        command += ["--target", target]
    ended = subprocess.run(command, cwd=project, env=os.environ | settings, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return target_dir / target / "release"
