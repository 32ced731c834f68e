"""A function or class that plays a role, and what its signature says."""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from ._codec import Codec
from ._hints import Batch
from ._host import Host
from ._parameters import Parameter
from ._sides import CounterSide, PairsSide
from ._types import codec_of, record_codec, unwrap

_MARK = "__mrhost_roles__"
# For each role: the method of a class, its number of arguments, and an example for errors.
_FORMS = {
    "mapper": ("map", 1, "(line: str) -> Iterator[tuple[str, int]]"),
    "combiner": ("combine", 2, "(total: int, value: int) -> int"),
    "partitioner": ("partition", 3, "(key: str, value: int, reducers: int) -> int"),
    "reducer": ("reduce", 2, "(key: str, values: Iterator[int]) -> Iterator[tuple[str, int]]"),
}
KINDS = list(_FORMS)


class Signature(NamedTuple):
    takes: list[Codec]
    take_hints: list[Any]
    emits: list[Codec]
    emit_hints: list[Any]
    takes_batches: bool
    parameters: list[Parameter]
    side_hints: dict[str, Any]


@dataclass(eq=False)
class Role:
    kind: str
    target: Any
    options: dict[str, Any]
    sides: dict[str, CounterSide | PairsSide] = field(default_factory=dict)
    """In a pipeline, the arguments that come from earlier stages."""
    joined_value: Any = None
    """In a pipeline's join, the union of the values of all its mappers."""
    reads: list[Any] = field(default_factory=list)
    """For a mapper of a pipeline's dataset, the hints of its key and value."""

    def __post_init__(self) -> None:
        if not (inspect.isfunction(self.target) or inspect.isclass(self.target)):
            raise TypeError(f"@{self.kind} goes on a function or a class, and its options have names")
        self.method, self.arity, self.example = _FORMS[self.kind]

    def __str__(self) -> str:
        return f"the {self.kind} `{self.target.__name__}`"

    def mark(self) -> Any:
        """Lets `roles_of` find this role by its function or class, and returns that."""
        setattr(self.target, _MARK, [*roles_of(self.target), self])
        return self.target

    def start(self, host: Host) -> tuple[Callable[..., Any], Callable[[], Any]]:
        """Sets the role up for one task. Gives what to call for each record, and what to call at the end."""
        values = {parameter.name: parameter.value(host) for parameter in self.signature.parameters}
        values |= {
            name: self.sides[name].read(host, hint) for name, hint in self.signature.side_hints.items()
        }
        if inspect.isclass(self.target):
            instance = self.target(**values)
            return getattr(instance, self.method), getattr(instance, "finish", lambda: None)
        return partial(self.target, **values) if values else self.target, lambda: None

    @cached_property
    def signature(self) -> Signature:
        """Read on first use, so that a hint may name a class that is defined further down."""
        try:
            return self._read_signature()
        except (TypeError, NameError) as error:
            raise TypeError(f"{self}: {error}") from None

    def _read_signature(self) -> Signature:
        is_class = inspect.isclass(self.target)
        function = getattr(self.target, self.method, None) if is_class else self.target
        if function is None:
            raise TypeError(f"a class needs the method `{self.method}`")
        hints = get_type_hints(function, include_extras=True)
        arguments = list(inspect.signature(function).parameters.values())[is_class:]
        positional = [argument.name for argument in arguments if argument.kind != argument.KEYWORD_ONLY]
        if len(positional) > self.arity and not is_class:
            raise TypeError(f"{self._misshapen()}; parameters and side data come after a `*`")
        if len(positional) != self.arity or not hints.keys() >= {*positional, "return"}:
            raise self._misshapen()
        takes = [hints[name] for name in positional]
        takes_batches = self.kind == "mapper" and get_origin(unwrap(takes[0])[0]) is Batch
        if takes_batches:
            takes[0] = self._item_of(takes[0], Batch)
        if self.kind == "reducer":
            takes[1] = self._item_of(takes[1], Iterator, Iterable)
        emits = self._pair_of(hints["return"]) if self.kind in ("mapper", "reducer") else []

        settings = [argument for argument in arguments if argument.kind == argument.KEYWORD_ONLY]
        if is_class:
            if settings:
                raise TypeError("the parameters of a class are the arguments of its `__init__`")
            settings = list(inspect.signature(self.target).parameters.values())
            hints = get_type_hints(self.target.__init__, include_extras=True)
        if unknown := self.sides.keys() - {argument.name for argument in settings}:
            raise TypeError(f"the pipeline gives it `{min(unknown)}`, but it has no such keyword argument")
        return Signature(
            takes=[record_codec(takes[0], self.reads)] if self.kind == "mapper" else [*map(codec_of, takes)],
            take_hints=takes,
            emits=list(map(codec_of, emits)),
            emit_hints=emits,
            takes_batches=takes_batches,
            parameters=[
                Parameter(each, hints.get(each.name)) for each in settings if each.name not in self.sides
            ],
            side_hints={name: hints.get(name) for name in self.sides},
        )

    def _pair_of(self, returns: Any) -> list[Any]:
        pair, _ = unwrap(self._item_of(returns, Iterator, Iterable, Generator, list))
        if get_origin(pair) is not tuple or len(get_args(pair)) != 2:
            raise self._misshapen()
        key, value = get_args(pair)
        return [key, self.joined_value or value]

    def _item_of(self, hint: Any, *origins: type) -> Any:
        hint, _ = unwrap(hint)
        if get_origin(hint) not in origins or not get_args(hint):
            raise self._misshapen()
        return get_args(hint)[0]

    def _misshapen(self) -> TypeError:
        return TypeError(f"it needs arguments and type hints of the form {self.example}")


def roles_of(target: object) -> list[Role]:
    """The roles that something was decorated with. A subclass inherits none."""
    is_candidate = inspect.isfunction(target) or inspect.isclass(target)
    return list(vars(target).get(_MARK, [])) if is_candidate else []


def gather(candidates: Iterable[object]) -> dict[str, list[Role]]:
    """The roles of a job, by kind. Only mappers come in numbers: one for each input."""
    found: dict[str, list[Role]] = {}
    for role in dict.fromkeys(role for candidate in candidates for role in roles_of(candidate)):
        for other in found.setdefault(role.kind, []):
            if other.options.get("input", "") == role.options.get("input", ""):
                advice = '; name their inputs: @mapper(input="NAME")' if role.kind == "mapper" else ""
                names = f"`{other.target.__name__}` and `{role.target.__name__}`"
                raise TypeError(f"{names} are both the {role.kind}{advice}")
        found[role.kind].append(role)
    return found
