"""The example pipelines, each beside the tool that people would otherwise use."""

from bench import crawl, data
from bench.answers import agrees_with, close_to, drops_copies, keeps_the_pages_of
from bench.cases.common import ours
from bench.model import Case, Contender, Work
from bench.programs import daft, datatrove, spark_kmeans

DEDUP = Work("dedup", [data.DOCUMENTS], drops_copies)
# datatrove takes whatever shares one of 14 bands of 8, which puts its threshold at (1/14) ** (1/8).
DEDUP_PART = Work("dedup", [data.FIRST_DOCUMENTS], agrees_with(datatrove), ["-Dthreshold=0.72"])
CORPUS = Work("corpus-py", [crawl.CRAWL], keeps_the_pages_of(datatrove))
KMEANS = Work("kmeans", [data.POINTS], close_to(spark_kmeans), parameters={"k": "10"})

CASES = {
    "corpus": Case(
        "the corpus example, from web archives",
        [ours("mrhost", CORPUS), Contender("datatrove", datatrove, CORPUS, runs=1, target=10)],
    ),
    "dedup": Case("`dedup`, 1 GB of documents", [ours("mrhost", DEDUP, runs=3)]),
    "dedup-part": Case(
        "`dedup`, the first twentieth of those",
        [
            ours("mrhost", DEDUP_PART),
            Contender("datatrove", datatrove, DEDUP_PART, runs=1, target=10),
            Contender("Daft", daft, DEDUP_PART, runs=3),
        ],
    ),
    "kmeans": Case(
        "`kmeans`, 2 million points",
        [ours("mrhost", KMEANS, runs=3), Contender("Spark", spark_kmeans, KMEANS, runs=3)],
    ),
}
