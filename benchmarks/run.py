"""Run the benchmarks and print their tables: python benchmarks/run.py [--data FOLDER] [NAME ...]"""

import argparse
import importlib
import json
import platform
import statistics
from pathlib import Path

from threadpoolctl import threadpool_info
from timing import Plan, milliseconds, print_table

import riskbound

# The headline, the survey, the tables at scale, and those that do not depend on the machine.
HEADLINE = ["drawn_tables", "fit_speed", "against_cvxpy"]
SURVEY = ["survey", "growth"]
SCALE = ["scale", "command_scale", "fit_memory", "fit_threads", "table_speed"]
QUALITY = sorted(path.stem for path in Path(__file__).parent.glob("*_quality.py"))
QUALITY += ["bound_summaries"]
# These follow a `Plan`.
PLANNED = {name: name for name in ("drawn_tables", "fit_speed", "survey")}
PLANNED["growth"] = "survey.growth"


def read_options():
    known = [*HEADLINE, *SURVEY, *SCALE, *QUALITY]
    parser = argparse.ArgumentParser(description="Measure riskbound beside its peers.")
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, help="the folder of public tables; see tables.py")
    add = parser.add_argument_group(f"for {', '.join(PLANNED)}").add_argument
    add("--only", action="append", metavar="WORD", help="rows whose name has it; may be repeated")
    add("--quick", action="store_true", help="only the first input of each case of the survey")
    add("--no-peers", action="store_true", help="time riskbound alone")
    add("--seconds", type=float, help="how long to repeat each row")
    add("--save", type=Path, metavar="FILE", help="write riskbound's times to this JSON file")
    add("--against", type=Path, metavar="FILE", help="compare them with those saved in this file")
    options = parser.parse_args()
    options.names = options.names or known
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark is called {min(unknown)}")
    is_planned = any(
        value for name, value in vars(options).items() if name not in ("names", "data")
    )
    if is_planned and (others := set(options.names) - set(PLANNED)):
        parser.error(f"{min(others)} takes no option but --data")
    if options.against and not options.against.is_file():
        parser.error(f"there is no file {options.against}")
    return options


def compare(before, now):
    ratios = {name: now[name] / before[name] for name in now if name in before}
    print_table(
        "Against the saved times, most slowed first",
        ["Row", "Saved, ms", "Now, ms", "Now over saved"],
        (
            (name, milliseconds(before[name]), milliseconds(now[name]), f"{ratios[name]:.2f}")
            for name in sorted(ratios, key=ratios.get, reverse=True)
        ),
    )
    if ratios:
        print(
            f"\nGeometric mean of {len(ratios)}: {statistics.geometric_mean(ratios.values()):.3f}"
        )


def main():
    options = read_options()
    plan = Plan(tuple(options.only or ()), not options.no_peers, options.quick, options.seconds)
    before = json.loads(options.against.read_text()) if options.against else None
    modules = [importlib.import_module(PLANNED.get(name, name)) for name in options.names]
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"Python {platform.python_version()}, {platform.machine()}, BLAS kernels {kernels}")
    print(f"riskbound from {Path(riskbound.__file__).parent}")
    try:
        for name, module in zip(options.names, modules, strict=True):
            module.run(options.data, *([plan] if name in PLANNED else []))
    finally:
        if options.save:
            options.save.write_text(json.dumps(plan.times, indent=1) + "\n")
        if before is not None:
            compare(before, plan.times)


if __name__ == "__main__":
    main()
