"""What a role of a pipeline takes from an earlier stage: a counter, or a dataset that fits in memory."""

from typing import Any, get_args, get_origin

from . import _batches as batches
from ._codec import Codec, show
from ._host import Host, SideFile
from ._types import codec_of, unwrap


class CounterSide:
    def __init__(self, stage: str, counter: str) -> None:
        self.stage, self.counter = stage, counter
        self.file = f"counter:{stage}:{counter}"

    def json(self) -> dict[str, Any]:
        return {"name": self.file, "stage": self.stage, "counter": self.counter}

    def misfit(self, hint: Any) -> str | None:
        return None if unwrap(hint)[0] is int else "is a counter, so its hint must be int"

    def read(self, host: Host, _hint: Any) -> object:
        return int(SideFile(host, self.file).readall())


class PairsSide:
    def __init__(self, source: dict[str, Any], holds: list[Codec]) -> None:
        self.source, self.holds = source, holds
        self.file = ":".join(f"{part}:{name}" for part, name in source.items())

    def json(self) -> dict[str, Any]:
        return {"name": self.file, "dataset": self.source}

    def misfit(self, hint: Any) -> str | None:
        wanted = _pair_of(hint)
        if [codec.shape() for codec in wanted] == [codec.shape() for codec in self.holds]:
            return None
        return f"must be a dict[K, V] or a list[tuple[K, V]] of {show(self.holds)}"

    def read(self, host: Host, hint: Any) -> object:
        key, value = _pair_of(hint)
        decode_key, decode_value = key.key_decoder(), value.value_decoder()
        encoded = batches.pairs(SideFile(host, self.file).readall())
        pairs = [(decode_key(key), decode_value(value)) for key, value in encoded]
        if get_origin(unwrap(hint)[0]) is not dict:
            return pairs
        by_key: dict[Any, Any] = {}
        for each_key, each_value in pairs:
            if each_key in by_key:
                raise ValueError(
                    f"the side data has the key {each_key!r} twice, and a dict would keep only one; "
                    "take it as a list[tuple[K, V]]"
                )
            by_key[each_key] = each_value
        return by_key


def _pair_of(hint: Any) -> list[Codec]:
    """The K and V of `dict[K, V]` or `list[tuple[K, V]]`; nothing for any other hint."""
    hint, _ = unwrap(hint)
    if get_origin(hint) is list and get_args(hint):
        hint, _ = unwrap(get_args(hint)[0])
        is_pair = get_origin(hint) is tuple and ... not in get_args(hint)
    else:
        is_pair = get_origin(hint) is dict
    return list(map(codec_of, get_args(hint))) if is_pair else []
