"""mrhost on a Spark cluster, beside Spark's own jobs. All are whole processes, with the cluster's start."""

from bench import data
from bench.cases.common import ONE_LINE, SORT, ours, word_count
from bench.cases.tables import tpch
from bench.model import Case, Contender, Work
from bench.programs import CLUSTER, spark


def _on_cluster(title: str, work: Work, target: float) -> Case:
    return Case(
        title,
        [
            ours("mrhost", work, "--spark", CLUSTER, runs=3),
            Contender("Spark", spark(CLUSTER), work, runs=3, target=target),
            ours("mrhost, two sorted parts", work, "--spark", CLUSTER, "-r", "2", "--total-order", runs=3),
        ],
    )


CASES = {
    "spark-start": Case("word count of one line", [ours("mrhost", ONE_LINE, "--spark", CLUSTER, runs=3)]),
    "spark-wordcount": _on_cluster("word count, 2 GB", word_count(data.GCIDE_2GB), target=3),
    "spark-sort": _on_cluster("sort, 1 GB", SORT, target=1),
}

TABLES = {
    "spark-tpch": Case(
        "TPC-H's query 3",
        [
            ours("mrhost", tpch(3), "--spark", CLUSTER, runs=3),
            Contender("Spark SQL", spark(CLUSTER), tpch(3), runs=3),
        ],
    ),
}
