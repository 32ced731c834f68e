"""Counts words, in one statement."""

import mrhost


@mrhost.pipeline
def word_count(job: mrhost.Pipeline) -> None:
    job.table().select(word="words(line)").explode("word").group_by("word").aggregate(n="count(*)").output()
