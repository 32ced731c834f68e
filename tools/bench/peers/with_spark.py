"""The jobs as Spark's data frames. The output is several parts, which are sorted when joined."""

from pyspark.sql import SparkSession, functions

from bench.peers import named, timed
from bench.peers.queries import TPCH

SETTINGS: dict[str, str | float | bool | int | None] = {
    "spark.ui.enabled": False,
    # The default of 200 suits a large cluster.
    "spark.sql.shuffle.partitions": 8,
}


def run(job: str, output: str, inputs: list[str]) -> None:
    session = SparkSession.active()
    if job in TPCH:
        for name, path in named(inputs).items():
            session.read.parquet(path).createTempView(name)
        return session.sql(TPCH[job]).write.parquet(output)
    frame = session.read.text(inputs)
    if job == "wordcount":
        words = frame.select(functions.explode(functions.split("value", " ")).alias("word"))
        counts = words.where(words.word != "").groupBy("word").count()
        frame = counts.orderBy("word").select(functions.concat_ws("\t", "word", "count"))
    else:
        frame = frame.orderBy("value")
    frame.write.text(output)


if __name__ == "__main__":
    with SparkSession.builder.config(map=SETTINGS).getOrCreate():
        timed(run)
