"""Stops a run at once, with advice, if there is nothing built to test."""

import pytest

from bench.places import MRHOST, plugin

pytest.register_assert_rewrite("cargo_component", "hadoop_runner", "harness")


@pytest.fixture(scope="session", autouse=True)
def _built() -> None:
    for product in (MRHOST, plugin("wordcount")):
        if not product.exists():
            pytest.exit(f"{product} is missing: run `make build` first", returncode=1)
