"""Folds a mapper's numbers with the job's combiner before encoding them, which spares most of that."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from traceback import walk_tb
from typing import Any

from ._batches import pair_batches
from ._codec import Codec
from ._compounds import Product
from ._host import Host
from ._output import Output, Pairs
from ._role import Role
from ._scalars import Float, Integer

# The table is emitted when its keys take this much, with what Python needs beside each. The few keys that
# make up most pairs fit, and a mapper stays small beside the memory budget.
_MOST_BYTES = 16 << 20
_BYTES_FOR_A_KEY = 112
# Pairs are folded so many at a time, so that loops in C can do most of it.
_CHUNK = 512
# The host is told of folded pairs this often, which shows it progress.
_MOST_UNTOLD = 1 << 16


class Unfoldable(BaseException):
    """A pair or the combiner is at fault. The host maps the split again without folding, to find which."""


def mapper_output(host: Host, mapper: Role, combiner: Role | None) -> Output:
    key, value = mapper.signature.emits
    if combiner and inspect.isfunction(combiner.target) and isinstance(value, Integer | Float):
        combine, _ = combiner.start(host)
        return FoldingOutput(host, key, value, combine)
    return Output(host, key, value)


class FoldingOutput(Output):
    def __init__(self, host: Host, key: Codec, value: Integer | Float, combine: Callable[..., Any]) -> None:
        super().__init__(host, key, value)
        self.check = value.checked
        self.combine = combine
        self.adds = _is_addition(combine) and value.json != "f32"
        self.counts = self.adds and isinstance(value, Integer)
        self.holds_encoded_keys = not _equals_as_encoded(key)
        self.totals: Counter[Any] = Counter()
        self.room = _MOST_BYTES
        self.untold = 0

    def write(self, results: Iterable[Pairs]) -> None:
        pairs: Iterator[Any] = chain.from_iterable(filter(None, results))
        if self.holds_encoded_keys:
            pairs = self._with_encoded_keys(pairs)
        while True:
            ones, others = _take_ones(pairs) if self.counts else ([], list(islice(pairs, _CHUNK)))
            if not ones and not others:
                return
            try:
                self._fold(ones, others)
            except Exception as error:
                raise Unfoldable from error
            if self.room < 0:
                self._drain()
            if self.untold > _MOST_UNTOLD:
                self._tell()

    def flush(self) -> None:
        self._drain()
        self._tell()
        super().flush()

    def _with_encoded_keys(self, pairs: Iterator[Any]) -> Iterator[tuple[bytes, Any]]:
        for pair in pairs:
            try:
                key, value = pair
                key = self.encode_key(key)
            except Exception as error:
                raise Unfoldable from error
            yield key, value

    def _fold(self, ones: list[Any], others: list[Any]) -> None:
        totals, known = self.totals, len(self.totals)
        totals.update(ones)
        if self.adds:
            # Adding -0.0 changes no float, not even -0.0.
            zero: Any = 0 if self.counts else -0.0
            check, get = self.check, totals.get
            for key, value in others:
                totals[key] = get(key, zero) + check(value)
        else:
            check, combine = self.check, self.combine
            for key, value in others:
                totals[key] = check(combine(totals[key], check(value)) if key in totals else value)
        added = len(totals) - known
        self.untold += len(ones) + len(others) - added
        new_keys = islice(reversed(totals), added)
        sized = new_keys if self.key.json == "text" else self._encoded(new_keys)
        self.room -= added * _BYTES_FOR_A_KEY + sum(map(len, sized))

    def _encoded(self, keys: Iterable[Any]) -> Iterable[bytes]:
        return keys if self.holds_encoded_keys else map(self.encode_key, keys)

    def _drain(self) -> None:
        values = map(self.encode_value, self.totals.values())
        try:
            for batch in pair_batches(self._encoded(self.totals), values):
                self.host.emit("", batch)
        except Exception as error:
            raise Unfoldable from error
        self.totals.clear()
        self.room = _MOST_BYTES

    def _tell(self) -> None:
        self.host.folded(self.untold)
        self.untold = 0


def _take_ones(pairs: Iterator[Any]) -> tuple[list[Any], list[Any]]:
    """A chunk of pairs: the keys of those whose value is 1, which C can count, and the other pairs."""
    one = 1
    others: list[Any] = []
    put_aside: Callable[[Any], Any] = others.append
    try:
        ones = [key for key, value in islice(pairs, _CHUNK) if value is one or put_aside((key, value))]
    except (TypeError, ValueError) as error:
        # With no frame but this module's, the mapper did not raise it, but gave something that is no pair.
        if all(frame.f_globals is globals() for frame, _ in walk_tb(error.__traceback__)):
            raise Unfoldable from error
        raise
    return ones, others


def _is_addition(function: Callable[..., Any]) -> bool:
    """Whether all that a function does is to add its two arguments, which is cheaper done than called."""
    addition = (lambda total, value: total + value).__code__
    return inspect.isfunction(function) and function.__code__.co_code == addition.co_code


def _equals_as_encoded(codec: Codec) -> bool:
    """Whether objects of a type are hashable, and equal just when their encodings are."""
    if isinstance(codec, Product):
        is_tuple = isinstance(codec.json, dict) and "tuple" in codec.json
        return is_tuple and all(_equals_as_encoded(field.codec) for field in codec.fields)
    return isinstance(codec, Integer) or codec.json in ("text", "unit")
