"""How a case is declared.

    @case(rb.mean_bound, on=sized(sorted_losses, 1_000, 1_000_000))
    def upper(values):
        yield partial(rb.mean_bound, values, bounds=(0, 1))
        yield Floor("one sort", partial(np.sort, values))

The decorator names what is timed, and the inputs. The function yields our call, then its rival.
It imports an optional peer only after the first, so that our call can be timed without it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

CASES = []


class Peer(NamedTuple):
    """Another package that does the job, to the same accuracy unless its name says otherwise."""

    name: str
    call: Callable


class Floor(NamedTuple):
    """A simpler job on the same input, where no other package does this one."""

    name: str
    call: Callable


class Source(NamedTuple):
    """`load(data)` returns a case's arguments, and `enlarge(factor)` those for more rows."""

    label: str
    load: Callable
    enlarge: Callable | None = None


class Case(NamedTuple):
    name: str
    covers: list[str]
    sources: list[Source]
    declare: Callable


def case(*covers, on, label=None, **options):
    """Declare a case for some public objects or commands. The function also gets `options`."""

    def register(declare):
        names = [getattr(public, "__name__", public) for public in covers]
        package = declare.__module__.rpartition(".")[2]
        name = f"{package}: `{names[0]}`, {label or _words(declare)}"
        CASES.append(Case(name, names, on, partial(declare, **options)))
        return declare

    return register


def sized(make, *sizes, grows=True, **options):
    """Return a source for each number of rows. The last is the usual size, and can grow."""

    def source(n):
        label = ", ".join([_words(make), f"{n:,}", *(f"{k}={v}" for k, v in options.items())])
        enlarge = (lambda factor: make(factor * n, **options)) if grows and n == sizes[-1] else None
        return Source(label, lambda _: make(n, **options), enlarge)

    return [source(n) for n in sizes]


NO_INPUT = [Source("its example", lambda _: ())]


def _words(function):
    return function.__name__.replace("_", " ")
