"""The values of one group, as a reducer gets them."""

import sys
from collections.abc import Iterator
from itertools import chain
from operator import length_hint
from typing import Any

_SECOND_PASS = (
    "a reducer's values can be read only once, and these have been read to their end; "
    "keep them with `values = list(values)`, or go on reading from one `values = iter(values)`"
)


class Values(Iterator[Any]):
    """An iterator on which a second pass is an error, where any other would silently be empty."""

    __slots__ = ("_end", "_items", "_last_line")

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items
        # The loop that reaches the end of the values takes this zero, with no call into Python code.
        self._end = iter((0,))

    def __next__(self) -> Any:
        return next(self._items)

    def __iter__(self) -> Iterator[Any]:
        caller = sys._getframe(1)
        if not length_hint(self._end):
            # `while chunk := list(islice(values, n))` comes back once more, and is still one pass.
            takes_chunks = caller.f_lineno == self._last_line and "islice" in caller.f_code.co_names
            if not takes_chunks:
                raise RuntimeError(_SECOND_PASS)
        self._last_line: int | None = caller.f_lineno
        return chain(self._items, filter(None, self._end))
