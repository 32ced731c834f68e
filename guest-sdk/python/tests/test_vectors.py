"""Holds the Python SDK to the golden vectors."""

import json
from dataclasses import field, make_dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import Annotated

import pytest

import mrhost
from mrhost._types import codec_of

VECTORS = json.loads((Path(__file__).parents[3] / "tests/vectors.json").read_bytes())["vectors"]
SCALARS = {
    **{
        name: (getattr(mrhost, name.upper()), int) for name in ("i8", "i16", "i32", "u8", "u16", "u32", "u64")
    },
    "unit": (None, lambda _: None),
    "bool": (bool, bool),
    "i64": (int, int),
    "f32": (mrhost.F32, float),
    "f64": (float, float),
    "text": (str, str),
    "bytes": (bytes, bytes.fromhex),
    "date": (date, date.fromisoformat),
    "timestamp": (datetime, datetime.fromisoformat),
}


def translate(described):
    """The hint for a type, and the function that makes one from its notation in a vector."""
    match described:
        case {"decimal": scale}:
            return Annotated[Decimal, mrhost.Scale(scale)], Decimal
        case {"option": inner}:
            hint, make = translate(inner)
            return hint | None, lambda value: None if value is None else make(value)
        case {"list": inner}:
            hint, make = translate(inner)
            return list[hint], lambda items: list(map(make, items))
        case {"map": parts}:
            (key, make_key), (value, make_value) = map(translate, parts)
            return dict[key, value], lambda entries: {make_key(k): make_value(v) for k, v in entries}
        case {"tuple": parts}:
            hints, makers = zip(*map(translate, parts), strict=True)
            return tuple[hints], lambda items: tuple(m(item) for m, item in zip(makers, items, strict=True))
        case {"struct": struct}:
            kind = dataclass_for(json.dumps(struct))
            _, make = translate({"tuple": [each["type"] for each in struct["fields"]]})
            return kind, lambda items: kind(*make(items))
        case {"enum": {"variants": variants}}:
            members = {variant["name"]: translate_variant(variant) for variant in variants}
            union = reduce(or_, (hint for hint, _ in members.values()))
            return union, lambda value: next(members[name][1](carried) for name, carried in value.items())
    return SCALARS[described]


def translate_variant(variant):
    if variant["type"] == "unit":
        kind = make_dataclass(variant["name"], [])
        return kind, lambda _: kind()
    if variant["type"] == "text":
        kind = type(variant["name"], (str,), {})
        return kind, kind
    return translate(variant["type"])


@cache
def dataclass_for(text):
    struct, fields = json.loads(text), []
    for each in struct["fields"]:
        hint, _ = translate(each["type"])
        options = {}
        if "default" in each:
            options["default"], _ = codec_of(hint).read_value(bytes(each["default"]), 0)
        hint = mrhost.Descending[hint] if each.get("descending") else hint
        hint = mrhost.Secondary[hint] if each.get("secondary") else hint
        fields.append((each["name"], hint, field(**options)))
    return make_dataclass(struct["name"], fields)


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(vector):
    hint, make = translate(vector["type"])
    codec, value = codec_of(hint), make(vector["value"])
    key_bytes, value_bytes = bytes.fromhex(vector["key_hex"]), bytes.fromhex(vector["value_hex"])

    # A union has no name of its own.
    assert json.dumps(codec.json) == json.dumps(vector["type"]).replace("Shape", "Point | Label | Rectangle")
    assert codec.key_encoder()(value) == key_bytes
    assert codec.value_encoder()(value) == value_bytes
    # Unlike ==, repr tells the zeros apart and finds NaN equal to itself.
    for decoded in codec.key_decoder()(key_bytes), codec.value_decoder()(value_bytes):
        assert (type(decoded), repr(decoded)) == (type(value), repr(value))
