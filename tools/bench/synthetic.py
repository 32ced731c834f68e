"""Parquet inputs that DuckDB makes from the hashes of row numbers."""

from pathlib import Path

import duckdb

from bench.data import Dataset, scaled

ROWS = scaled(10_000_000)
_MACROS = """
    CREATE MACRO draw(i, salt, n) AS (hash(hash(i + salt::BIGINT * 1000000007)) % n::UBIGINT)::INTEGER;
    CREATE MACRO pick(i, salt, choices) AS choices[1 + draw(i, salt, len(choices))];
    CREATE MACRO measure(i, salt) AS draw(i, salt, 100000000) / 1e6;
"""


def _made(name: str, rows: int, columns: str, order: str = "i") -> Dataset:
    def make(path: Path) -> None:
        query = f"SELECT {columns} FROM range({rows}) AS numbers(i) ORDER BY {order}"
        duckdb.connect().execute(f"{_MACROS} COPY ({query}) TO '{path}' (FORMAT parquet)")

    return Dataset(f"{name}-{rows}.parquet", make)


def _groups(name: str, rows: int, id3: str = "") -> Dataset:
    """As the database-like ops benchmark defines its table, with K = 100."""
    many = max(1, rows // 100)
    id3 = id3 or f"printf('id%010d', 1 + draw(i, 3, {many}))"
    columns = f"""
        printf('id%03d', 1 + draw(i, 1, 100)) AS id1, printf('id%03d', 1 + draw(i, 2, 100)) AS id2,
        {id3} AS id3, 1 + draw(i, 4, 100) AS id4, 1 + draw(i, 5, 100) AS id5,
        1 + draw(i, 6, {many}) AS id6,
        1 + draw(i, 7, 5) AS v1, 1 + draw(i, 8, 15) AS v2, measure(i, 9) AS v3"""
    return _made(name, rows, columns)


def _side(name: str, rows: int, sizes: list[int], is_left: bool = False, hot: bool = False) -> Dataset:
    """A side of its joins. A tenth of the keys have no match, and the last key of a right side is unique."""
    keys = [f"draw(i, {10 * is_left + place}, {size})" for place, size in enumerate(sizes)]
    if rows == sizes[-1]:
        keys[-1] = "i::INTEGER"
    if hot:
        keys[-1] = f"if(i % 2 = 0, {sizes[-1] // 2}, {keys[-1]})"
    keys = [f"{key} + {1 if is_left else 1 + size // 10}" for key, size in zip(keys, sizes, strict=True)]
    columns = [f"{key} AS id{place}" for place, key in enumerate(keys, 1)]
    columns += [f"'id' || id{place} AS id{place + 3}" for place in range(1, len(keys) + 1)]
    value = f"measure(i, 20) AS {'v1' if is_left else 'v2'}"
    return _made(name, rows, ", ".join([*columns, value]), order=f"hash(i + {len(name)})")


GROUPS = _groups("groups", ROWS)
GROUPS_TENTH = _groups("groups", ROWS * 4 // 10)
GROUPS_LARGE = _groups("groups", ROWS * 4)
GROUPS_HOT = _groups("hot-groups", ROWS, "printf('id%010d', if(i % 2 = 0, 0, i))")
_SIZES = [max(1, ROWS // 1_000_000), max(1, ROWS // 1000), ROWS]
LEFT = _side("left", ROWS, _SIZES, is_left=True)
LEFT_HOT = _side("hot-left", ROWS, _SIZES, is_left=True, hot=True)
SMALL, MEDIUM, BIG = (_side("right", _SIZES[place], _SIZES[: place + 1]) for place in range(3))
LEFT_TENTH, LEFT_LARGE = (_side("left", n, [10, 10_000, n], is_left=True) for n in (ROWS // 5, ROWS * 2))
BIG_TENTH, BIG_LARGE = (_side("right", n, [10, 10_000, n]) for n in (ROWS // 5, ROWS * 2))

_ORDERS, _CUSTOMERS = scaled(2_000_000), scaled(200_000)
SHOP_ORDERS = _made(
    "shop-orders",
    _ORDERS,
    f"""i AS order_id, draw(i, 1, {_CUSTOMERS} * 1.02)::BIGINT AS customer_id,
    timestamp '2026-01-01' + to_seconds(i * 30 * 86400 // {_ORDERS}) AS ordered_at""",
)
SHOP_ITEMS = _made(
    "shop-items",
    3 * _ORDERS,
    f"""draw(i, 1, {_ORDERS})::BIGINT AS order_id, 1 + draw(i, 2, 5) AS quantity,
    (draw(i, 3, 20000) / 100)::DECIMAL(12, 2) AS price""",
    order="order_id, i",
)
SHOP_CUSTOMERS = _made(
    "shop-customers",
    _CUSTOMERS,
    "i AS customer_id, 'customer ' || i AS name, pick(i, 1, ['DE', 'FR', 'GB', 'JP', 'US']) AS country",
)

REQUESTS = _made(
    "requests",
    scaled(2_000_000),
    """pick(i, 1, [200, 200, 200, 200, 304, 404]) AS status,
    'Mozilla/5.0 (' || pick(i, 2, ['Windows NT 10.0; Win64; x64', 'Macintosh; Intel Mac OS X 10_15_7',
        'X11; Linux x86_64', 'Linux; Android 14; Pixel 8',
        'iPhone; CPU iPhone OS 17_4 like Mac OS X']) || ') ' ||
    replace(pick(i, 3, ['AppleWebKit/537.36 (KHTML, like Gecko) Chrome/# Safari/537.36',
        'AppleWebKit/537.36 (KHTML, like Gecko) Chrome/# Safari/537.36 Edg/#', 'Gecko/20100101 Firefox/#',
        'AppleWebKit/605.1.15 (KHTML, like Gecko) Version/# Safari/605.1.15', 'compatible; Examplebot/#']),
        '#', printf('%d.0.%d.%d', 100 + draw(i, 4, 30), draw(i, 5, 7000), draw(i, 6, 200))) AS agent""",
)
DELIVERIES = _made(
    "deliveries",
    scaled(2_000_000),
    """pick(i, 1, ['US', 'US', 'US', 'CA']) AS country,
    draw(i, 2, 9999) || ' ' || pick(i, 3, ['', '', 'N. ', 'north ', 'S ', 'St. ']) ||
    pick(i, 4, ['Oak', 'MAPLE', 'Cedar', 'hill', 'Lake', 'Mill']) || draw(i, 5, 200) || ' ' ||
    pick(i, 6, ['St', 'Street', 'AVE.', 'avenue', 'Rd', 'Blvd.']) ||
    pick(i, 7, ['', '', ', Apt 4', ' Suite 210', ' #12']) AS address""",
)
CLICKS = _made(
    "clicks",
    scaled(4_000_000),
    """((i // 4000) * 100 + draw(i, 1, 200))::BIGINT AS visitor, i AS time,
    pick(i, 2, ['view', 'view', 'add', 'add', 'remove', 'checkout', 'pay', 'ping']) AS action""",
)
