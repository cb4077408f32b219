"""What the results of the formulas have in common."""

from dataclasses import dataclass
from typing import Any

from riskbound.results.formatting import as_json
from riskbound.results.layout import Summarised


@dataclass(frozen=True)
class Record(Summarised):
    """A few named numbers."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values. An infinite bound becomes None."""
        return as_json(vars(self))
