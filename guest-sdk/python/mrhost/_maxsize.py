"""Gives a job in the sandbox the `sys.maxsize` of a 64-bit Python, with which jobs start a minimum."""

import csv
import sys
from typing import Any

from ._imports import STANDARD


def install() -> None:
    narrow, set_limit = vars(sys).pop("maxsize"), csv.field_size_limit

    def attribute(name: str) -> Any:
        if name != "maxsize":
            raise AttributeError(f"module 'sys' has no attribute {name!r}")
        # The standard library hands it to C, which has 32 bits here.
        is_standard = sys._getframe(1).f_code.co_filename.startswith((f"{STANDARD}/", "<frozen"))
        return narrow if is_standard else 2**63 - 1

    def field_size_limit(*limit: int, **named: int) -> int:
        return set_limit(*(min(each, narrow) for each in (*limit, *named.values())))

    vars(sys)["__getattr__"] = attribute
    vars(csv)["field_size_limit"] = field_size_limit
