"""The jobs as Spark's data frames. The output is several parts, which are sorted when joined."""

from pyspark.sql import SparkSession, functions

from bench.peers import timed

SETTINGS: dict[str, str | float | bool | int | None] = {
    "spark.ui.enabled": False,
    # The default of 200 suits a large cluster.
    "spark.sql.shuffle.partitions": 8,
}


def run(job: str, output: str, inputs: list[str]) -> None:
    frame = SparkSession.active().read.text(inputs)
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
