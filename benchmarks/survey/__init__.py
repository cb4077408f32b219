"""Time every public function, estimator and command, and list the worst first.

A module for each package declares its cases; see cases.py. The real tables are those of
tuning_tables.py that the headline figures do not use, and are skipped without a data folder. A
case whose peer is not installed is timed alone.
"""

import sys

from timing import cpu_seconds, milliseconds, print_table, race

from .cases import Floor, Peer
from .registry import SECONDS, names_without_a_case, visit


def run(data, plan):
    """Print the ratios to peers, and apart from them the costs in natural floors."""
    measured, alone = {Peer: [], Floor: []}, []

    def measure(case, source, arguments):
        calls = case.declare(*arguments)
        ours, rival = next(calls), None
        try:
            rival = next(calls) if plan.peers else None
        except ModuleNotFoundError as error:
            print(f"  timed alone, without {error.name}", file=sys.stderr)
        both = [ours] if rival is None else [ours, rival.call]
        times = race(*both, seconds=plan.seconds or SECONDS, clock=cpu_seconds)
        plan.times[f"{case.name}; {source.label}"] = times[0]
        cells = case.name, source.label, milliseconds(times[0])
        if rival is None:
            alone.append(cells)
        else:
            cells += rival.name, milliseconds(times[1])
            measured[type(rival)].append((times[0] / times[1], cells))

    failures = visit(measure, data, plan)
    peers, floors = (sorted(measured[kind], reverse=True) for kind in (Peer, Floor))
    start = ["Case", "Input", "riskbound, ms"]
    if peers:
        print_table(
            "Against the best peer, in CPU time on one thread, worst first",
            [*start, "Peer", "Peer, ms", "Speed-up"],
            ((*cells, f"{1 / cost:,.2f}×") for cost, cells in peers),
        )
    if floors:
        print_table(
            "Where there is no peer: the cost in floors, worst first",
            [*start, "Floor", "Floor, ms", "Floors"],
            ((*cells, f"{cost:,.2f}") for cost, cells in floors),
        )
    if alone:
        print_table("Timed alone, in CPU time on one thread", start, alone)
    if missing := names_without_a_case():
        print(f"\nThe survey has no case for {', '.join(sorted(missing))}.")
    if failures:
        sys.exit(failures)
