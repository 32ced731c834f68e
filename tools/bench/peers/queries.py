"""The jobs on tables, as SQL. An input is a view with the name that the job gives it, or else `input`."""

_REVENUE = "sum(l_extendedprice * (1 - l_discount))"

# DuckDB would write the sum of integers to Parquet as a float.
GROUPS = {
    "group-1": "SELECT id1, sum(v1)::BIGINT FROM input GROUP BY id1",
    "group-2": "SELECT id1, id2, sum(v1)::BIGINT FROM input GROUP BY id1, id2",
    "group-3": "SELECT id3, sum(v1)::BIGINT, avg(v3) FROM input GROUP BY id3",
    "group-4": "SELECT id4, avg(v1), avg(v2), avg(v3) FROM input GROUP BY id4",
    "group-5": "SELECT id6, sum(v1)::BIGINT, sum(v2)::BIGINT, sum(v3) FROM input GROUP BY id6",
    "group-6": "SELECT id4, id5, quantile_cont(v3, 0.5), stddev(v3) FROM input GROUP BY id4, id5",
    "group-7": "SELECT id3, max(v1) - min(v2) FROM input GROUP BY id3",
    "group-8": "SELECT id6, unnest(max(v3, 2)) FROM input WHERE v3 IS NOT NULL GROUP BY id6",
    "group-9": "SELECT id2, id4, pow(corr(v1, v2), 2) FROM input GROUP BY id2, id4",
    "group-10": "SELECT id1, id2, id3, id4, id5, id6, sum(v3), count(*) FROM input GROUP BY ALL",
}
JOIN_KEYS = {"join-1": "id1", "join-2": "id2", "join-3": "id2", "join-4": "id5", "join-5": "id3"}
JOINS = {
    job: f"""FROM "left" {"LEFT" if job == "join-3" else ""} JOIN "right" USING ({key})"""
    for job, key in JOIN_KEYS.items()
}
TPCH = {
    "tpch-1": f"""
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), {_REVENUE},
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    "shipping-priority": f"""
        SELECT l_orderkey, {_REVENUE} AS revenue, o_orderdate, o_shippriority
        FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
        WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    "tpch-4": """
        SELECT o_orderpriority, count(*) FROM orders
        WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01'
            AND EXISTS (FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
        GROUP BY 1 ORDER BY 1""",
    "tpch-5": f"""
        SELECT n_name, {_REVENUE} AS revenue FROM customer, orders, lineitem, supplier, nation, region
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
            AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
            AND r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 2 DESC""",
    "tpch-6": """
        SELECT sum(l_extendedprice * l_discount) FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
    "tpch-10": f"""
        SELECT c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment, {_REVENUE} AS revenue
        FROM customer, orders, lineitem, nation
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey
            AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
        GROUP BY ALL ORDER BY revenue DESC LIMIT 20""",
    "tpch-12": """
        SELECT l_shipmode, count(*) FILTER (o_orderpriority IN ('1-URGENT', '2-HIGH')),
            count(*) FILTER (o_orderpriority NOT IN ('1-URGENT', '2-HIGH'))
        FROM orders JOIN lineitem ON o_orderkey = l_orderkey
        WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
            AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 1""",
    "tpch-13": """
        SELECT c_count, count(*) FROM (
            SELECT count(o_orderkey) AS c_count FROM customer
            LEFT JOIN orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY c_custkey)
        GROUP BY 1 ORDER BY 2 DESC, 1 DESC""",
    "tpch-14": f"""
        SELECT 100 * {_REVENUE} FILTER (p_type LIKE 'PROMO%') / {_REVENUE}
        FROM lineitem JOIN part ON l_partkey = p_partkey
        WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'""",
    "tpch-18": """
        SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
        FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey
        WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
        GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
}
OTHERS = {
    "rare-items": "FROM input WHERE l_quantity = 50",
    "mail-orders": """
        SELECT o_orderpriority, count(*) FROM orders JOIN lineitem ON o_orderkey = l_orderkey
        WHERE l_shipmode = 'MAIL' GROUP BY 1 ORDER BY 1""",
    "medians": "SELECT id4, id5, median(v3) FROM input GROUP BY ALL ORDER BY 1, 2",
    "distinct-rows": """
        SELECT * EXCLUDE (file_row_number) FROM input
        QUALIFY row_number() OVER (PARTITION BY id3, id6 ORDER BY file_row_number) = 1""",
    "shuffled-rows": "FROM input",
    "etl": """
        SELECT orders.*, coalesce(total, 0) AS total, name, country, ordered_at::DATE AS day FROM orders
        LEFT JOIN (SELECT order_id, sum(quantity * price) AS total FROM items GROUP BY 1) USING (order_id)
        LEFT JOIN customers USING (customer_id)""",
    "agents": "SELECT browser(agent) AS name, count(*) FROM input WHERE status = 200 GROUP BY name",
    "addresses": "SELECT street(address) AS name, count(*) FROM input WHERE country = 'US' GROUP BY name",
    "funnels": """
        SELECT name, count(*) FROM (
            SELECT outcome(list(time ORDER BY time), list(action ORDER BY time)) AS name
            FROM input WHERE action <> 'ping' GROUP BY visitor)
        GROUP BY name""",
}
QUERIES = GROUPS | JOINS | TPCH | OTHERS | {"promotions": TPCH["tpch-14"]}
