"""The error for a user's mistake."""


class InputError(ValueError):
    """An argument, a table or a file cannot be used. The message names the cause.

    Any other `ValueError` from riskbound is a bug.

    Examples
    --------
    >>> from riskbound import InputError, mean_bound
    >>> try:
    ...     mean_bound([], bounds=(0, 1))
    ... except InputError as error:
    ...     print(error)
    values is empty; give at least one row.
    """
