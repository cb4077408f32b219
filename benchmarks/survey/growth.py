"""Time and memory at ten times each case's usual size, which is the larger of its two.

Memory is the peak beyond the inputs that tracemalloc counts: that of Python and NumPy, but not the
inner arrays of polars, PyTorch, the boosters or Clarabel.
"""

import sys
import tracemalloc

from timing import cpu_seconds, milliseconds, print_table, race

from .registry import SECONDS, visit


def cost(case, arguments, plan):
    """Return our call's seconds and its peak bytes. The rival is never set up."""
    ours = next(case.declare(*arguments))
    (seconds,) = race(ours, seconds=plan.seconds or SECONDS, at_least=1, clock=cpu_seconds)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def run(data, plan):
    rows = []

    def measure(case, source, arguments):
        seconds, peak = cost(case, arguments, plan)
        later_seconds, later_peak = cost(case, source.enlarge(10), plan)
        plan.times[f"{case.name}; ten times {source.label}"] = later_seconds
        slower, larger = later_seconds / seconds, later_peak / peak
        times = milliseconds(seconds), milliseconds(later_seconds), f"{slower:.1f}"
        sizes = f"{peak / 1e6:,.1f}", f"{later_peak / 1e6:,.1f}", f"{larger:.1f}"
        rows.append((max(slower, larger), (case.name, source.label, *times, *sizes)))

    failures = visit(measure, data, plan, growing=True)
    print_table(
        "At ten times the usual size, fastest growth first",
        ["Case", "Usual input", "ms", "ms at 10×", "Growth", "MB", "MB at 10×", "Growth"],
        (cells for _, cells in sorted(rows, reverse=True)),
    )
    if failures:
        sys.exit(failures)
