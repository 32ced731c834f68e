"""Where the checkout, the installed tools and the generated files are."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrhost-tools"
MRHOST = ROOT / "target/release/mrhost"
GUESTS = [Path(__file__).parent / "jobs/examples", ROOT / "tests/guests/examples"]


def plugin(name: str) -> Path:
    """An example plugin, or a job of the benchmark or the tests."""
    if name.endswith("-py"):
        script = Path(__file__).parent / f"jobs/python/{name.removesuffix('-py')}.py"
        return script if script.exists() else ROOT / "guest-sdk/python/examples" / name
    folder = "guests" if any((source / f"{name}.rs").exists() for source in GUESTS) else "plugins"
    return ROOT / f"target/{folder}/{name}.wasm"


def tool(name: str, *arguments: str) -> str:
    """Runs a script of tools/, and returns what it prints."""
    return subprocess.check_output([ROOT / "tools" / name, *arguments], text=True).strip()


@functools.cache
def debian_program(name: str, package: str) -> Path:
    """The program on PATH, or else Debian's."""
    return Path(shutil.which(name) or f"{tool('debian-package', package)}/usr/bin/{name}")


@functools.cache
def native_program(name: str) -> Path:
    """A program of the crate in native/, built if need be."""
    manifest = Path(__file__).parent / "native/Cargo.toml"
    target = CACHE / "bench-native"
    options = ["--release", "--locked", "--quiet", f"--manifest-path={manifest}", f"--target-dir={target}"]
    subprocess.run(["cargo", "build", *options], check=True)
    return target / "release" / name


@functools.cache
def python_environment(name: str, *packages: str) -> Path:
    """The bin folder of an environment with packages that only the benchmark needs."""
    folder = CACHE / f"python-{name}"
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != " ".join(packages):
        print(f"Installing {name} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        options = ["--quiet", "--disable-pip-version-check"]
        subprocess.run([folder / "bin/pip", "install", *options, *packages], check=True)
        installed.write_text(" ".join(packages))
    return folder / "bin"


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write a file or folder, unless it is there. It appears whole or not at all."""
    if not path.exists():
        partial = path.with_name(f".{path.name}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(path)
    return path


def visible_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files in order, less marks and checksums."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if not file.name.startswith(("_", ".")))
