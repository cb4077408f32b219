"""What a user may say about how a table is written."""

from dataclasses import dataclass
from typing import Literal, get_args


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each is the command line's option of the same name."""

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    encoding: str | None = None
    no_header: bool = False
    missing: tuple[str, ...] = ()
    labels: Literal["exact", "loose"] | None = None

    def __post_init__(self) -> None:
        # Loaded here, so that `--help` starts without NumPy.
        from riskbound.checks import check_choice

        for name in ("decimal", "dates", "labels"):
            if (value := getattr(self, name)) is not None:
                check_choice(value, name, get_args(get_args(ReadOptions.__annotations__[name])[0]))

    def option(self, name: str, value: object = None) -> str:
        """Spell an option as the user would type it, for a message."""
        shown = "" if value is None else ' ""' if value == "" else f" {value}"
        return "--" + name.replace("_", "-") + shown
