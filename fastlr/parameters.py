"""Checks of scalar parameters. Each returns the value in its working type."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

_NUMBERS = (int, float, np.integer, np.floating)


def refuse(name: str, value: Any, expected: str) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {expected}. Got {value!r} instead.")


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def positive(name: str, value: Any, or_infinite: bool = False) -> float:
    if not (_is_number(value) and value > 0 and (or_infinite or value < math.inf)):
        raise refuse(name, value, "a positive number" + (" or np.inf" if or_infinite else ""))
    return float(value)


def non_negative(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 <= value < math.inf):
        raise refuse(name, value, "a finite number, 0 or more")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 <= value <= 1):
        raise refuse(name, value, "a number between 0 and 1")
    return float(value)


def count(name: str, value: Any, least: int = 0) -> int:
    """A whole number, which may be written as a float such as 1e4."""
    if not (_is_number(value) and least <= value < math.inf and value == int(value)):
        raise refuse(name, value, f"a whole number, {least} or more")
    return min(int(value), 2**62)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True or False")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str | None]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def n_jobs(value: Any) -> int | None:
    if value is not None and not (isinstance(value, int | np.integer) and value):
        raise refuse("n_jobs", value, "None or a whole number other than 0")
    return None if value is None else int(value)


def verbose(value: Any) -> bool:
    return bool(value if isinstance(value, bool | np.bool_) else count("verbose", value))
