"""Results on standard output, and all else on standard error."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from riskbound.files import replacing
from riskbound.phrases import printable_line


def tell(text: str) -> None:
    """Print one line that is not a result."""
    if sys.stderr is not None:
        print(printable_line(text), file=sys.stderr)


def deliver(result: Any, as_json: bool, files: Mapping[Path, bytes], *remarks: str) -> None:
    """Print a result and write its files. Old files stay as they were unless all of that works."""
    with replacing(files):
        if as_json:
            print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        else:
            print(result, *map(printable_line, remarks), sep="\n")
        sys.stdout.flush()
