import unittest

import job
from mrhost import testing


class WordCount(unittest.TestCase):
    def test_counts_each_word(self) -> None:
        outcome = testing.run(["to be or", "not to"], job.split, job.add, job.total)
        assert outcome.pairs == [("be", 1), ("not", 1), ("or", 1), ("to", 2)]
