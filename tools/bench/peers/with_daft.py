"""Near-duplicates in Daft: its MinHash, in datatrove's bands, of which only the first document stays."""

import daft
from daft import col, functions

from bench.peers import timed

BANDS, ROWS = 14, 8


def run(_job: str, output: str, inputs: list[str]) -> None:
    documents = daft.read_json(f"{inputs[0]}/*.jsonl")
    hashes = functions.minhash(col("text"), num_hashes=BANDS * ROWS, ngram_size=5, hash_function="xxhash")
    bands = documents.select("id", band=functions.chunk(hashes, ROWS)).explode("band")
    bands = bands.select("id", band=functions.hash(col("band"))).collect()
    firsts = bands.groupby("band").agg(col("id").min().alias("first"))
    later = bands.join(firsts, on="band").where(col("id") != col("first")).select("id")
    documents.join(later, on="id", how="anti").write_json(output)


if __name__ == "__main__":
    timed(run)
