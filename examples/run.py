"""Run the examples: python examples/run.py [--data FOLDER] [--out FOLDER] [NAME ...]"""

import importlib
from pathlib import Path

from gallery import parser, show

EXAMPLES = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"gallery", "run"})
EXTRAS = {"cvxpy": "conic", "torch": "torch"}


def main(arguments=None):
    options = parser("Run the examples, and save a figure for each.")
    options.add_argument("names", nargs="*", help=f"some of: {', '.join(EXAMPLES)}")
    chosen = options.parse_args(arguments)
    if unknown := set(chosen.names) - set(EXAMPLES):
        options.error(f"no example is called {min(unknown)}")
    for name in chosen.names or EXAMPLES:
        try:
            example = importlib.import_module(name)
        except ModuleNotFoundError as missing:
            if missing.name not in EXTRAS:
                raise
            print(f"\n== {name}\nSkipped: it needs riskbound[{EXTRAS[missing.name]}].")
        else:
            show(example.main, chosen.data, chosen.out)


if __name__ == "__main__":
    main()
