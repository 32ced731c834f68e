"""The parameters of a role, which `-D NAME=VALUE` sets."""

import inspect
from collections.abc import Callable
from typing import Any

from ._host import Host
from ._types import unwrap

_KINDS: dict[type, tuple[str, Callable[[str], object]]] = {
    str: ("text", str),
    int: ("integer", int),
    float: ("float", float),
    bool: ("bool", lambda text: bool(["false", "true"].index(text))),
}


def as_text(value: object) -> str:
    """A value as it is written after `-D NAME=`."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Parameter:
    def __init__(self, argument: inspect.Parameter, hint: Any) -> None:
        kind, notes = unwrap(hint)
        if kind not in _KINDS or argument.default is None:
            raise TypeError(f"the parameter `{argument.name}` must be a str, int, float or bool")
        self.name = argument.name
        self.kind, self.parse = _KINDS[kind]
        self.help = next((note for note in notes if isinstance(note, str)), "")
        self.default = None if argument.default is argument.empty else as_text(argument.default)

    def json(self) -> object:
        return {"name": self.name, "type": self.kind, "help": self.help, "default": self.default}

    def value(self, host: Host) -> object:
        text = host.parameter(self.name)
        if text is None:
            text = self.default
        if text is None:
            raise ValueError(f"the parameter `{self.name}` must be set")
        return self.parse(text)
