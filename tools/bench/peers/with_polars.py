"""The jobs as Polars' lazy frames."""

import polars

from bench.peers import timed


def run(job: str, output: str, inputs: list[str]) -> None:
    frame = polars.scan_lines(inputs, name="text")
    if job == "wordcount":
        words = frame.select(polars.col("text").str.split(" ")).explode("text")
        frame = words.filter(polars.col("text") != "").group_by("text").len()
    frame.sort("text").sink_csv(output, include_header=False, separator="\t", quote_style="never")


if __name__ == "__main__":
    timed(run)
