"""The exports of the Python runtime, a component that is built once and can run any job or script.

componentize-py runs this module while it builds, and the component is a snapshot of the result. An instance
finds its job among the files that the host shows it.
"""

import gc
import importlib
import marshal
import sys
from typing import Any

from . import _bzip2, _clock, _exports, _imports, _maxsize, _script
from ._batches import SIZE
from ._host import ComponentHost
from ._instance import Instance
from ._job import Job, load_script

# Most programs use these, and an import costs an instance nothing if the snapshot already has the module.
_COMMON_MODULES = """
    _strptime argparse array ast base64 bisect codecs collections contextlib copy csv dataclasses datetime
    decimal difflib encodings.ascii encodings.cp1252 encodings.latin_1 encodings.utf_8_sig enum fileinput
    fractions functools hashlib heapq html inspect itertools json logging math mrhost._client mrhost.testing
    operator pathlib pkgutil random re statistics string struct textwrap traceback typing unicodedata
    urllib.parse zlib
"""


class _Instance(Instance):
    def survey(self) -> None:
        super().survey()
        compiled = marshal.dumps(_imports.compiled)
        for start in range(0, len(compiled), SIZE):
            self.host.emit("compiled", compiled[start : start + SIZE])


def _load() -> Job:
    _imports.enter_job()
    _clock.tzset()
    return load_script(_host)


_host: Any = ComponentHost()
Mapper, Combiner, Partitioner, Reducer, Pipeline = _exports.of(_Instance(_host, _load))


class Script:
    def run(self) -> int:
        _clock.tzset()
        return _script.run()


sys.modules["_bz2"] = _bzip2
_clock.install()
for _name in _COMMON_MODULES.split():
    importlib.import_module(_name)
_imports.install()
_maxsize.install()
# Otherwise each collection would write to, and so copy, every page of the snapshot.
gc.collect()
gc.freeze()
