"""Time every public function, estimator and command, and list the worst first.

A module for each package declares its cases; see cases.py. The real tables are those of
tuning_tables.py that the headline figures do not use, and are skipped without a data folder. Beside
the `benchmark` extra, install the peers that adapter_speed.py names.
"""

from timing import cpu_seconds, milliseconds, print_table, race

from .cases import Floor, Peer
from .registry import each_trial


def run(data, only=""):
    """Print the ratios to peers, and apart from them the costs in natural floors."""
    measured = {Peer: [], Floor: []}
    for case, source, arguments in each_trial(data, only):
        ours, rival = case.declare(*arguments)
        times = race(ours, rival.call, seconds=case.seconds, at_least=1, clock=cpu_seconds)
        cells = case.name, source.label, milliseconds(times[0]), rival.name, milliseconds(times[1])
        measured[type(rival)].append((times[0] / times[1], cells))
    peers, floors = (sorted(measured[kind], reverse=True) for kind in (Peer, Floor))
    start = ["Case", "Input", "riskbound, ms"]
    print_table(
        "Against the best peer, in CPU time on one thread, worst first",
        [*start, "Peer", "Peer, ms", "Speed-up"],
        ((*cells, f"{1 / cost:,.2f}×") for cost, cells in peers),
    )
    print_table(
        "Where there is no peer: the cost in floors, worst first",
        [*start, "Floor", "Floor, ms", "Floors"],
        ((*cells, f"{cost:,.2f}") for cost, cells in floors),
    )
