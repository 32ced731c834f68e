"""The roles that make up one round of map, shuffle and reduce."""

from collections.abc import Iterable
from dataclasses import dataclass

from ._codec import Codec, show
from ._role import Role, gather


@dataclass
class Stage:
    roles: dict[str, list[Role]]
    """By kind. There is a mapper for each input, and at most one of each other kind."""

    @staticmethod
    def of(candidates: Iterable[object]) -> "Stage":
        """The stage of those among `candidates` that are decorated."""
        return Stage(gather(candidates))

    def role(self, kind: str) -> Role | None:
        return self.roles[kind][0] if kind in self.roles else None

    @property
    def all_roles(self) -> list[Role]:
        return [role for roles in self.roles.values() for role in roles]

    @property
    def shuffles(self) -> list[Codec]:
        return self.roles["mapper"][0].signature.emits

    @property
    def last(self) -> Role:
        """The role whose pairs are the stage's output."""
        return self.role("reducer") or self.roles["mapper"][0]

    def check_types(self) -> None:
        key, value = self.shuffles
        for mapper in self.roles["mapper"]:
            self._check_fit(mapper, mapper.signature.emits, [key, value])
        for combiner in self.roles.get("combiner", []):
            self._check_fit(combiner, combiner.signature.takes[:1], [value])
        for role in self.roles.get("partitioner", []) + self.roles.get("reducer", []):
            self._check_fit(role, role.signature.takes[:2], [key, value])

    def _check_fit(self, role: Role, has: list[Codec], wanted: list[Codec]) -> None:
        if [codec.shape() for codec in has] != [codec.shape() for codec in wanted]:
            raise TypeError(f"{role} has {show(has)}, but the mapper emits {show(wanted)}")
