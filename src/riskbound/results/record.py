"""The base of results that are only a few named numbers."""

from typing import Any

from .formatting import as_json
from .layout import Summarised


class Record(Summarised):
    """A few named numbers. It is no dataclass itself, or its `==` would compare no fields."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values. An infinite bound becomes None."""
        return as_json(vars(self))
