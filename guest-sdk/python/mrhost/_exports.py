"""The classes that componentize-py binds to the interfaces of the contract."""

from typing import Any

from ._instance import Instance


def of(instance: Instance) -> tuple[type, type, type, type, type]:
    call = instance.call

    class Export:
        def describe(self) -> Any:
            return call("describe", type(self).__name__.lower())

    class Mapper(Export):
        def run(self) -> None:
            call("map")

    class Combiner(Export):
        def fold(self, slots: list[int], values: bytes) -> None:
            call("fold", slots, values)

        def drain(self) -> None:
            call("drain")

        def finish(self) -> None:
            call("finish_folding")

    class Partitioner(Export):
        def partition(self, batch: bytes) -> None:
            call("partition", batch)

        def finish(self) -> None:
            call("finish_partitioning")

    class Reducer(Export):
        def run(self) -> None:
            call("reduce")

    class Pipeline(Export):
        pass

    return Mapper, Combiner, Partitioner, Reducer, Pipeline
