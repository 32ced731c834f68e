"""Seeded tables of pyarrow, and `mrhost cat`."""

import random
import subprocess
from decimal import Decimal

import pyarrow as pa

from bench.places import MRHOST
from seeded import words

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TIMESTAMPS = [pa.timestamp(unit, zone) for unit in ("ms", "us", "ns") for zone in (None, "UTC", "Asia/Tokyo")]
LEAVES = [
    *INTEGERS,
    *TIMESTAMPS,
    *(pa.null(), pa.bool_(), pa.float16(), pa.float32(), pa.float64()),
    *(pa.decimal128(5, 2), pa.decimal128(18, 0), pa.decimal128(38, 10), pa.decimal256(60, 4)),
    *(pa.string(), pa.large_string(), pa.binary(), pa.binary(3), pa.dictionary(pa.int32(), pa.string())),
    *(pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.duration("s"), pa.duration("ns")),
]
TEXTS = ["", " padded ", "007", "1.10", "NULL", 'a "b", c', "two\nlines", "tab\t", "=1+1", "2024-01-31"]
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def cat(*arguments, cwd, status=0):
    """Its output, or its messages if it is to fail."""
    ended = subprocess.run([MRHOST, "cat", *map(str, arguments)], cwd=cwd, capture_output=True, timeout=120)
    assert ended.returncode == status, ended.stderr.decode()
    return ended.stderr.decode() if status else ended.stdout


def some_type(chance, leaves, depth=2):
    kind = chance.randrange(9) if depth else None
    if kind == 0:
        return pa.list_(some_type(chance, leaves, depth - 1))
    if kind == 1:
        return pa.struct({f"m{n}": some_type(chance, leaves, depth - 1) for n in range(chance.randint(1, 3))})
    if kind == 2:
        return pa.map_(pa.string(), some_type(chance, leaves, depth - 1))
    return chance.choice(leaves)


def some_value(chance, of):
    """Times are their counts of ticks."""
    types = pa.types
    if types.is_null(of) or chance.random() < 0.15:
        return None
    if types.is_map(of):
        keys = chance.sample(["k", "K", "key 2"], chance.randint(0, 3))
        return [(key, some_value(chance, of.item_type)) for key in keys]
    if types.is_list(of):
        return [some_value(chance, of.value_type) for _ in range(chance.randint(0, 3))]
    if types.is_struct(of):
        return {member.name: some_value(chance, member.type) for member in of}
    if types.is_integer(of):
        least = -(2 ** (of.bit_width - 1)) if types.is_signed_integer(of) else 0
        most = least + 2**of.bit_width - 1
        return chance.choice([least, most, 0, chance.randint(least, most)])
    if types.is_decimal(of):
        return Decimal(f"{chance.randrange(1 - 10**of.precision, 10**of.precision)}e-{of.scale}")
    if types.is_floating(of):
        return chance.choice([0.5, -2.0, chance.uniform(-1000, 1000)])
    if types.is_timestamp(of) or types.is_duration(of):
        return chance.randint(-4 * 10**9 * PER_SECOND[of.unit], 4 * 10**9 * PER_SECOND[of.unit])
    if types.is_time(of):
        return chance.randrange(86400 * PER_SECOND[of.unit])
    if types.is_date(of):
        return chance.randint(-700_000, 2_900_000)
    if types.is_boolean(of):
        return chance.random() < 0.5
    if types.is_fixed_size_binary(of):
        return chance.randbytes(of.byte_width)
    if types.is_binary(of):
        return chance.randbytes(chance.randint(0, 20))
    return chance.choice([*TEXTS, *words(chance, 4)])


def some_table(seed, leaves=LEAVES, rows=120, depth=2):
    """The column `id` numbers its rows, at any place among the others."""
    chance = random.Random(seed)
    columns = []
    for number in range(10):
        of = some_type(chance, leaves, depth)
        columns.append((f"c{number}", pa.array([some_value(chance, of) for _ in range(rows)], of)))
    columns.insert(chance.randrange(10), ("id", pa.array(range(rows), pa.int64())))
    return pa.table(dict(columns))
