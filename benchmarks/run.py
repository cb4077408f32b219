"""Run the benchmarks and print their tables: python benchmarks/run.py [--data FOLDER] [NAME ...]"""

import argparse
import importlib
import platform
from pathlib import Path

from threadpoolctl import threadpool_info

BENCHMARKS = [
    "fit_speed",
    "family_speed",
    "path_speed",
    "tuning_quality",
    "against_cvxpy",
    "fit_memory",
    "scale",
    "against_dro",
    "worst_case_speed",
    "bound_speed",
    "bound_quality",
    "bound_summaries",
    "adapter_speed",
    "boosting_quality",
    "command_speed",
    "command_scale",
    "uncertain_speed",
    "uncertain_quality",
    "geometry_speed",
    "geometry_quality",
]
# These run only by name, as they need every peer. --only chooses among their cases.
SURVEYS = {"survey": "survey", "growth": "survey.growth"}


def main():
    known = [*BENCHMARKS, *SURVEYS]
    parser = argparse.ArgumentParser(description="Measure riskbound beside its peers.")
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, help="the folder of public tables; see tables.py")
    parser.add_argument(
        "--only", default="", metavar="WORD", help="survey or grow the cases whose name has it"
    )
    options = parser.parse_args()
    names = options.names or BENCHMARKS
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark is called {min(unknown)}")
    if options.only and not set(names) <= set(SURVEYS):
        parser.error("--only is for survey and growth")
    modules = [importlib.import_module(SURVEYS.get(name, name)) for name in names]
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"Python {platform.python_version()}, {platform.machine()}, BLAS kernels {kernels}")
    for name, module in zip(names, modules, strict=True):
        module.run(options.data, *([options.only] if name in SURVEYS else []))


if __name__ == "__main__":
    main()
