"""Time and memory at ten times each case's usual size, which is the larger of its two.

Memory is the peak beyond the inputs that tracemalloc counts: that of Python and NumPy, but not the
inner arrays of polars, PyTorch, the boosters or Clarabel. For commands see also command_speed.py.
"""

import tracemalloc

from timing import cpu_seconds, milliseconds, print_table, race

from .registry import each_trial


def measure(case, arguments):
    """Return our call's seconds and its peak bytes. The rival is never set up."""
    ours = next(case.declare(*arguments))
    (seconds,) = race(ours, seconds=case.seconds, at_least=1, clock=cpu_seconds)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def run(data, only=""):
    rows = []
    for case, source, arguments in each_trial(data, only, growing=True):
        seconds, peak = measure(case, arguments)
        later_seconds, later_peak = measure(case, source.enlarge(10))
        slower, larger = later_seconds / seconds, later_peak / peak
        times = milliseconds(seconds), milliseconds(later_seconds), f"{slower:.1f}"
        sizes = f"{peak / 1e6:,.1f}", f"{later_peak / 1e6:,.1f}", f"{larger:.1f}"
        rows.append((max(slower, larger), (case.name, source.label, *times, *sizes)))
    print_table(
        "At ten times the usual size, fastest growth first",
        ["Case", "Usual input", "ms", "ms at 10×", "Growth", "MB", "MB at 10×", "Growth"],
        (cells for _, cells in sorted(rows, reverse=True)),
    )
