"""The jobs on tables as Polars' lazy frames, on its streaming engine."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

import polars
from polars import LazyFrame, col

from bench.jobs.python import logic
from bench.peers import named, timed
from bench.peers.queries import JOIN_KEYS

COUNT = polars.len()
# A product keeps the scale of its factors, so one is widened first.
PRICE = col("l_extendedprice").cast(polars.Decimal(38, 4)) * (1 - col("l_discount"))
REVENUE = PRICE.sum().alias("revenue")


def _within(column: str, first: date, after: date) -> polars.Expr:
    return col(column).is_between(first, after, closed="left")


def groups(number: str, rows: LazyFrame) -> LazyFrame:
    if number == "8":
        return rows.drop_nulls("v3").group_by("id6").agg(col("v3").top_k(2)).explode("v3")
    keys, *columns = {
        "1": ("id1", col("v1").sum()),
        "2": ("id1 id2", col("v1").sum()),
        "3": ("id3", col("v1").sum(), col("v3").mean()),
        "4": ("id4", col("v1", "v2", "v3").mean()),
        "5": ("id6", col("v1", "v2", "v3").sum()),
        "6": ("id4 id5", col("v3").median(), col("v3").std().alias("sd")),
        "7": ("id3", col("v1").max() - col("v2").min()),
        "9": ("id2 id4", polars.corr("v1", "v2") ** 2),
        "10": ("id1 id2 id3 id4 id5 id6", col("v3").sum(), COUNT),
    }[number]
    return rows.group_by(str(keys).split()).agg(*columns)


def tpch(number: str, tables: dict[str, LazyFrame]) -> LazyFrame:
    def joined(left: LazyFrame, right: LazyFrame | str, mine: str, theirs: str) -> LazyFrame:
        other = tables[right] if isinstance(right, str) else right
        return left.join(other, left_on=mine.split(), right_on=theirs.split(), coalesce=False)

    items, orders = tables.get("lineitem", LazyFrame()), tables.get("orders", LazyFrame())
    match number:
        case "1":
            charge = (PRICE.cast(polars.Decimal(38, 6)) * (1 + col("l_tax"))).sum().alias("charge")
            means = col("l_quantity", "l_extendedprice", "l_discount").mean().name.suffix("_mean")
            flags = items.filter(col("l_shipdate") <= date(1998, 9, 2)).group_by(
                "l_returnflag", "l_linestatus"
            )
            return flags.agg(col("l_quantity", "l_extendedprice").sum(), REVENUE, charge, means, COUNT)
        case "3":
            building = tables["customer"].filter(c_mktsegment="BUILDING")
            orders = joined(
                orders.filter(col("o_orderdate") < date(1995, 3, 15)), building, "o_custkey", "c_custkey"
            )
            items = joined(
                items.filter(col("l_shipdate") > date(1995, 3, 15)), orders, "l_orderkey", "o_orderkey"
            )
            revenues = items.group_by("l_orderkey", "o_orderdate", "o_shippriority").agg(REVENUE)
            first = revenues.sort("revenue", "o_orderdate", descending=[True, False]).head(10)
            return first.select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
        case "4":
            items = items.filter(col("l_commitdate") < col("l_receiptdate"))
            orders = orders.filter(_within("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
            orders = orders.join(items, left_on="o_orderkey", right_on="l_orderkey", how="semi")
            return orders.group_by("o_orderpriority").agg(COUNT)
        case "5":
            nations = joined(tables["region"].filter(r_name="ASIA"), "nation", "r_regionkey", "n_regionkey")
            customers = joined(nations, "customer", "n_nationkey", "c_nationkey")
            orders = orders.filter(_within("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
            items = joined(
                joined(customers, orders, "c_custkey", "o_custkey"), items, "o_orderkey", "l_orderkey"
            )
            local = joined(items, "supplier", "l_suppkey n_nationkey", "s_suppkey s_nationkey")
            return local.group_by("n_name").agg(REVENUE).sort("revenue", descending=True)
        case "6":
            discount = col("l_discount").is_between(polars.lit(Decimal("0.05")), polars.lit(Decimal("0.07")))
            year = _within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1))
            saved = col("l_extendedprice").cast(polars.Decimal(38, 4)) * col("l_discount")
            return items.filter(year, discount, col("l_quantity") < 24).select(saved.sum())
        case "10":
            orders = orders.filter(_within("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
            items = joined(items.filter(l_returnflag="R"), orders, "l_orderkey", "o_orderkey")
            items = joined(
                joined(items, "customer", "o_custkey", "c_custkey"), "nation", "c_nationkey", "n_nationkey"
            )
            keys = ["c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment"]
            return items.group_by(keys).agg(REVENUE).sort("revenue", descending=True).head(20)
        case "12":
            late = (col("l_commitdate") < col("l_receiptdate")) & (col("l_shipdate") < col("l_commitdate"))
            year = _within("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1))
            items = items.filter(col("l_shipmode").is_in(["MAIL", "SHIP"]), late, year)
            high = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
            modes = joined(orders, items, "o_orderkey", "l_orderkey").group_by("l_shipmode")
            return modes.agg(high=high.sum(), low=(~high).sum())
        case "13":
            orders = orders.filter(~col("o_comment").str.contains("special.*requests"))
            all_orders = tables["customer"].join(
                orders, left_on="c_custkey", right_on="o_custkey", how="left"
            )
            counts = all_orders.group_by("c_custkey").agg(col("o_orderkey").count())
            return counts.group_by("o_orderkey").agg(COUNT).sort("len", "o_orderkey", descending=True)
        case "14":
            items = items.filter(_within("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
            promoted = PRICE.filter(col("p_type").str.starts_with("PROMO")).sum().cast(float)
            return joined(items, "part", "l_partkey", "p_partkey").select(
                100 * promoted / PRICE.sum().cast(float)
            )
    large = items.group_by("l_orderkey").agg(col("l_quantity").sum()).filter(col("l_quantity") > 300)
    orders = orders.join(large, left_on="o_orderkey", right_on="l_orderkey", how="semi")
    items = joined(joined(orders, "customer", "o_custkey", "c_custkey"), items, "o_orderkey", "l_orderkey")
    totals = items.group_by("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
    return (
        totals.agg(col("l_quantity").sum())
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
        .head(100)
    )


def own_code(job: str, rows: LazyFrame) -> LazyFrame:
    def each(function: Callable[..., str], *columns: str) -> polars.Expr:
        def called(batch: list[polars.Series]) -> polars.Series:
            return polars.Series(
                list(map(function, *(column.to_list() for column in batch))), dtype=polars.String
            )

        return polars.map_batches(list(columns), called, polars.String, is_elementwise=True).alias("name")  # type: ignore[arg-type]

    if job == "agents":
        names = rows.filter(status=200).select(each(logic.browser, "agent"))
    elif job == "addresses":
        names = rows.filter(country="US").select(each(logic.street, "address"))
    else:
        visits = rows.filter(col("action") != "ping").sort("time").group_by("visitor").agg("time", "action")
        names = visits.select(each(lambda *lists: logic.outcome(zip(*lists, strict=True)), "time", "action"))
    return names.group_by("name").agg(COUNT)


def run(job: str, output: str, inputs: list[str]) -> None:
    tables = {name: polars.scan_parquet(path) for name, path in named(inputs).items()}
    match job.split("-"):
        case ["group", number]:
            result = groups(number, tables["input"])
        case ["join", number]:
            result = tables["left"].join(
                tables["right"], JOIN_KEYS[job], "left" if number == "3" else "inner"
            )
        case ["tpch", number]:
            result = tpch(number, tables)
        case ["shipping", "priority"]:
            result = tpch("3", tables)
        case _:
            result = own_code(job, tables["input"])
    result.sink_parquet(output, compression="snappy", maintain_order=False)


if __name__ == "__main__":
    timed(run)
