"""Where the runtime finds modules: the standard library in its memory, and all else in the host's files."""

import importlib
import marshal
import sys
import zipimport
import zlib
import zoneinfo
from contextlib import suppress
from importlib.abc import PathEntryFinder, SourceLoader
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

# Where componentize-py has the standard library while it builds.
STANDARD = "/python"
# Where the host puts the files that it gives the runtime itself.
_RUNTIME = "/.mrhost"
SCRIPT_PACKAGES = f"{_RUNTIME}/packages"
_LEFT_OUT = ("__pycache__", "ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo", "venv")

_standard_sources: dict[str, bytes] = {}
compiled: dict[str, CodeType] = {}
"""The code of each module by its path. The host hands what the first instance compiled to all later ones."""


def _code_of(loader: SourceLoader, module: str) -> CodeType:
    path = loader.get_filename(module)
    if path not in compiled:
        compiled[path] = loader.source_to_code(loader.get_data(path), path)
    return compiled[path]


class _FileLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return _code_of(self, fullname)


class _StandardLoader(SourceLoader):
    def __init__(self, path: str) -> None:
        self.path = path

    def get_code(self, fullname: str) -> CodeType:
        return _code_of(self, fullname)

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return zlib.decompress(_standard_sources[path])


class _StandardFinder(PathEntryFinder):
    def __init__(self, folder: str) -> None:
        if not f"{folder}/".startswith(f"{STANDARD}/"):
            raise ImportError("not a folder of the standard library")
        self.folder = folder

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        stem = f"{self.folder}/{fullname.rpartition('.')[2]}"
        for path in f"{stem}/__init__.py", f"{stem}.py":
            if path in _standard_sources:
                return spec_from_file_location(fullname, path, loader=_StandardLoader(path))
        return None


def install() -> None:
    """Reads the standard library into memory, and forgets the folders that exist only during the build."""
    for entry in Path(STANDARD).iterdir():
        if entry.name not in _LEFT_OUT:
            for path in entry.rglob("*.py") if entry.is_dir() else [entry]:
                _standard_sources[str(path)] = zlib.compress(path.read_bytes(), 1)
    sys.dont_write_bytecode = True
    sys.path[:] = [STANDARD]
    sys.path_hooks[:] = [_StandardFinder, FileFinder.path_hook((_FileLoader, [".py"])), zipimport.zipimporter]
    sys.path_importer_cache.clear()
    zoneinfo.reset_tzpath([f"{_RUNTIME}/zoneinfo"])


def enter_job() -> None:
    """Lets the job's modules and packages be imported."""
    _enter(["/job", STANDARD, "/packages"])


def enter_script() -> None:
    """The same for a Streaming command, whose own folder comes later."""
    _enter([STANDARD, SCRIPT_PACKAGES])


def _enter(folders: list[str]) -> None:
    sys.path[:] = folders
    if (earlier := Path(_RUNTIME, "compiled")).exists():
        compiled.update(marshal.loads(earlier.read_bytes()))


def bytecode_of(names: list[str]) -> bytes:
    """What `compiled` holds once these are imported. Some are no modules, or fail as they will in a task."""
    for name in names:
        with suppress(Exception):
            importlib.import_module(name)
    return marshal.dumps(compiled)
