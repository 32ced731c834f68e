"""Carries the functions of a program, with what they capture, to its workers."""

import base64
import dis
import hashlib
import importlib
import importlib.util
import io
import pickle
import site
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from ._function import Function
from ._graph import Graph


def dumps(functions: list[Function]) -> bytes:
    cloudpickle = importlib.import_module("cloudpickle")
    try:
        return bytes(cloudpickle.dumps(functions))
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(
            f"a function uses what cannot be sent to a worker ({error}); make that inside the function"
        ) from None


def restore(description: str, folders: list[str], functions: str) -> Graph:
    """The graph of the script that a program has written."""
    sys.path += [folder for folder in folders if folder not in sys.path]

    class Restored(Graph):
        def describe(self, steps: Any = None) -> str:
            return description

    return Restored(functions=pickle.loads(base64.b64decode(functions)))


def add_fingerprints(description: Any, functions: list[Function]) -> None:
    """Gives each function a name that changes with its code, its captures and what it may import."""
    packages = sorted(path.name for folder in _installed() for path in folder.glob("*.dist-info"))
    for described in _functions_in(description):
        imported: set[str] = set()
        digest = hashlib.sha256(_without_places(functions[described["number"]], imported))
        digest.update(repr((sys.version, packages)).encode())
        for path in _own_sources(imported):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        described["fingerprint"] = digest.hexdigest()


def _functions_in(part: Any) -> Iterator[dict[str, Any]]:
    if isinstance(part, dict) and "batches" in part:
        yield part
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _functions_in(inner)


def _without_places(function: Function, imported: set[str]) -> bytes:
    """A pickle that does not depend on the cell or the line where the code stands."""
    cloudpickle: Any = importlib.import_module("cloudpickle")
    main = getattr(sys.modules["__main__"], "__file__", None)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> Any:
            if not isinstance(item, CodeType):
                return "main" if main is not None and item is main else None
            imported.update(
                each.argval for each in dis.get_instructions(item) if each.opname == "IMPORT_NAME"
            )
            counts = item.co_argcount, item.co_kwonlyargcount, item.co_flags
            names = item.co_names, item.co_varnames, item.co_freevars, item.co_cellvars
            return item.co_code, item.co_exceptiontable, item.co_consts, names, counts

        def reducer_override(self, item: Any) -> Any:
            reduced = super().reducer_override(item)
            if not isinstance(item, type) or reduced is NotImplemented or len(reduced) < 3:
                return reduced
            # A class is pickled with a random token, and from Python 3.13 with its line.
            make, (*parts, _, extra), (attributes, slots), *more = reduced
            return make, (*parts, extra), (attributes | {"__firstlineno__": 0}, slots), *more

    data = io.BytesIO()
    Pickler(data).dump(function)
    return data.getvalue()


def _installed() -> list[Path]:
    return [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]


def _own_sources(imported: set[str]) -> list[Path]:
    """The files of the user's own modules, which a pickle holds only by name."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    for name in {name.partition(".")[0] for name in imported} - {"", *sys.modules}:
        if spec := importlib.util.find_spec(name):
            files.append(spec.origin)
            files += (
                path for each in spec.submodule_search_locations or () for path in Path(each).rglob("*.py")
            )
    others = tuple(map(str, (sys.prefix, sys.base_prefix, Path(__file__).parent, *_installed())))
    main = getattr(sys.modules["__main__"], "__file__", None)
    paths = {Path(file) for file in files if file and file != main and not str(file).startswith(others)}
    return sorted(filter(Path.is_file, paths))
