"""Typed access to a JSON object. Each error names the field."""

import base64
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeGuard, TypeVar

import numpy as np

from riskbound.checks import Floats, InputError, check_number
from riskbound.phrases import quoted

_Value = TypeVar("_Value")
_SURROGATE = re.compile("[\ud800-\udfff]")


class NewerModelError(InputError):
    """The file uses something that this release does not have."""


@dataclass(frozen=True)
class Fields:
    """A JSON object, and the path that leads to it."""

    content: dict[str, Any]
    prefix: str = ""

    def section(self, key: str) -> "Fields":
        return Fields(self._typed(key, dict, "an object"), f"{self.prefix}{key}.")

    def sections(self, key: str, *, fewest: int = 1) -> list["Fields"]:
        items = self._list(key, dict, fewest, "a list of objects")
        return [Fields(item, f"{self.prefix}{key}[{at}].") for at, item in enumerate(items)]

    def has(self, key: str) -> bool:
        return self.content.get(key) is not None

    def flag(self, key: str) -> bool:
        return self._typed(key, bool, "true or false")

    def text(self, key: str) -> str:
        return self._typed(key, str, "text")

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if self.has(key) else None

    def texts(self, key: str, *, fewest: int) -> tuple[str, ...]:
        expected = f"a list of {fewest} or more different texts"
        items = self._list(key, str, fewest, expected)
        if len(set(items)) < len(items):
            raise self._error(key, expected)
        return tuple(items)

    def choice(self, key: str, *known: str) -> str:
        value = self.text(key)
        if value not in known:
            raise NewerModelError(f"this one does not know {self.prefix}{key} {quoted(value)}")
        return value

    def base64(self, key: str) -> bytes:
        with suppress(ValueError):
            if decoded := base64.b64decode(self.text(key), validate=True):
                return decoded
        raise self._error(key, "base64 text")

    def count(self, key: str) -> int:
        value = self._typed(key, int, "a positive whole number")
        if not 0 < value < 2**63:
            raise self._error(key, "a positive whole number")
        return value

    def number(self, key: str, *, low: float = -math.inf, open_low: bool = False) -> float:
        try:
            return check_number(
                self.content.get(key), self.prefix + key, low=low, open_low=open_low
            )
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(str(error).rstrip(".")) from None

    def array(self, key: str, shape: tuple[int, ...]) -> Floats:
        with suppress(ValueError):
            values = np.array(self.content.get(key))
            if values.dtype.kind in "if" and values.shape == shape and np.isfinite(values).all():
                return values.astype(np.float64)
        raise self._error(key, f"{' by '.join(map(str, shape))} finite numbers")

    def ascending(self, key: str) -> Floats:
        size = max(len(self._typed(key, list, "a list of ascending numbers")), 1)
        if not ((values := self.array(key, (size,)))[1:] > values[:-1]).all():
            raise self._error(key, "a list of ascending numbers")
        return values

    def _typed(self, key: str, kind: type[_Value], expected: str) -> _Value:
        value = self.content.get(key)
        if not _is_a(value, kind):
            raise self._error(key, expected)
        return value

    def _list(self, key: str, kind: type[_Value], fewest: int, expected: str) -> list[_Value]:
        items: list[_Value] = self._typed(key, list, expected)
        if len(items) < fewest or not all(_is_a(item, kind) for item in items):
            raise self._error(key, expected)
        return items

    def _error(self, key: str, expected: str) -> InputError:
        problem = f"must be {expected}" if key in self.content else "is missing"
        return InputError(f"{self.prefix}{key} {problem}")


def _is_a(value: object, kind: type[_Value]) -> TypeGuard[_Value]:
    # JSON can spell half of a surrogate pair, which is no text.
    return type(value) is kind and not (isinstance(value, str) and _SURROGATE.search(value))
