"""A valid call of each public formula, read from its docstring."""

import doctest
import inspect
import math
from functools import cache, wraps

import numpy as np

from riskbound import theory as th

FUNCTIONS = [name for name in th.__all__ if inspect.isfunction(getattr(th, name))]


@cache
def example_call(name):
    """Return the arguments of the call in a function's docstring."""
    function, calls = getattr(th, name), []

    @wraps(function)
    def recorded(*args, **kwargs):
        calls.append(inspect.signature(function).bind(*args, **kwargs))
        return function(*args, **kwargs)

    names = {"np": np, "math": math, "print": str, name: recorded}
    for example in doctest.DocTestParser().get_examples(function.__doc__):
        exec(example.source, names)
    calls[0].apply_defaults()
    return dict(calls[0].arguments)


def numbers_in(arguments):
    unchecked = {"random_state", "max_drop"}
    return [
        key
        for key, value in arguments.items()
        if type(value) in (int, float) and key not in unchecked
    ]
