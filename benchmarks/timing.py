"""Timing and printing, shared by the benchmarks."""

import resource
import statistics
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Plan:
    """What a run is to time, and in `times` the seconds that riskbound took on each row."""

    only: tuple[str, ...] = ()
    peers: bool = True
    quick: bool = False
    seconds: float | None = None
    times: dict[str, float] = field(default_factory=dict)

    def wants(self, name):
        return not self.only or any(word.lower() in name.lower() for word in self.only)


def cpu_seconds():
    """Return the time of this process and its children, which other jobs disturb but little."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(*calls, seconds=1.0, at_least=3, pause=False, clock=time.perf_counter):
    """Return the median time of each call, in seconds, after a first run that is not counted.

    The calls take turns, so that a change in the machine's load falls on all alike. With `pause`,
    each first waits for the threads of the last one to stop spinning, and runs once uncounted.
    """
    for call in calls:
        call()
    times = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < at_least or time.perf_counter() < deadline:
        for call, taken in zip(calls, times, strict=True):
            if pause:
                time.sleep(0.15)
                call()
            start = clock()
            call()
            taken.append(clock() - start)
    return [statistics.median(taken) for taken in times]


def milliseconds(seconds):
    """Format a time with three or more digits."""
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def print_table(title, header, rows):
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
