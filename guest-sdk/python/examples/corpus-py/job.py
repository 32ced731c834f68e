"""From web archives to shuffled shards of clean English: `-o corpus --max-file-size 256M`."""

import mrhost


def is_prose(text: str) -> bool:
    return "lorem ipsum" not in text.lower() and text.count("{") < 20


@mrhost.pipeline
def corpus(job: mrhost.Pipeline) -> None:
    pages = job.table().apply("extract").apply("language", languages="eng", confidence=0.65)
    good = pages.apply("quality", rejects=True).filter(is_prose, rejects="not-prose")
    unique = good.distinct("text").apply("dedup", threshold=0.8)
    unique.shuffle(seed=1).output(format="parquet")
