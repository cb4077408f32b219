"""Certificates for a linear model, from the rows that trained it."""

from typing import Any

from riskbound.bounds.question import Question
from riskbound.checks import InputError, check_choice, check_count, check_number
from riskbound.results import CertifiedModel

from .covering import certify_by_cover, certify_loss_by_cover
from .leave_one_out import certify_leave_one_out
from .pac_bayes import certify_learnt_prior, certify_pac_bayes
from .training import Training
from .uniform import certify_by_dimension, certify_rounded

_METHODS = {
    "rounded": certify_rounded,
    "pac_bayes": certify_pac_bayes,
    "pac_bayes_learnt_prior": certify_learnt_prior,
    "vc": certify_by_dimension,
    "covering": certify_by_cover,
    "leave_one_out": certify_leave_one_out,
}
_FIXED_FEATURES = "the features were chosen, encoded and scaled without looking at these rows"


def certify_in_sample(
    model: Any,
    X: Any,
    y: Any,
    *,
    method: str = "rounded",
    cap: float | None = None,
    x_bound: float | None = None,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> CertifiedModel:
    """Bound a linear model's risk from its own training rows, where none can be held out.

    The bound widens with the number of features, unlike that of `certify`. What the proofs do not
    cover is refused: pipelines, columns scaled on these rows, weights, more than two classes.

    Parameters
    ----------
    model : fitted linear estimator
        With `coef_` and `intercept_`, such as `RobustClassifier` or `LogisticRegression`.
    X : array-like or sparse matrix of shape (n_rows, n_features)
        The training rows: independent draws, with features fixed without looking at them.
    y : array-like of shape (n_rows,)
    method : str, default="rounded"
        Chosen beforehand. These bound a classifier's error rate, and are finite-sample: "rounded"
        certifies a copy with rounded coefficients, and "pac_bayes", "pac_bayes_learnt_prior" and
        "vc" the model itself. "leave_one_out" bounds the mean of the capped log-loss or
        squared error of a logistic or least-squares fit, and is asymptotic. "covering" is Duchi
        and Namkoong's finite-sample bound: on the error rate or, given `x_bound`, on the mean of
        the model's own capped loss.
    cap : float, optional
        Where a mean loss is bounded, each loss counts as at most this. Choose it beforehand. A
        regressor needs one; a classifier's loss is capped at 10 by default.
    x_bound : float, optional
        For "covering" only: a bound on the norm of every possible row, known beforehand.
    confidence_level : float, default=0.95
    random_state : int, default=0
        Seeds the half of the rows on which a prior is learnt.

    Returns
    -------
    CertifiedModel
        Deploy its `model`, which is the one certified.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from riskbound import certify_in_sample
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> y = X[:, 0] > X[:, 1]
    >>> print(certify_in_sample(LogisticRegression().fit(X, y), X, y).certificate.statement)
    With 95% confidence the error rate of the rounded model is at most 0.487%.
    """
    check_choice(method, "method", _METHODS)
    if x_bound is not None and method != "covering":
        raise InputError(f"x_bound is for method='covering'; method={method!r} does not use it.")
    of_loss = method == "leave_one_out" or x_bound is not None
    if cap is not None and not of_loss:
        remedy = " Add x_bound to bound the mean loss." * (method == "covering")
        raise InputError(f"method={method!r} bounds an error rate, which takes no cap.{remedy}")
    question = Question(
        bounds=(0.0, 1.0),
        confidence_level=confidence_level,
        method=method,
        target="the error rate",
        is_rate=True,
        cap=None if cap is None else check_number(cap, "cap", low=0, open_low=True),
        assumptions=(_FIXED_FEATURES,),
    )
    random_state = check_count(random_state, "random_state", low=0)
    training = Training.read(model, X, y)
    if not of_loss and not training.is_classifier:
        raise InputError(
            f"method={method!r} bounds a classifier's error rate, and model is a regressor. Use "
            "method='leave_one_out' with a cap, or method='covering' with a cap and x_bound, or "
            "hold out some rows and use certify."
        )
    if x_bound is not None:
        longest = check_number(x_bound, "x_bound", low=0, open_low=True)
        return certify_loss_by_cover(training, question, longest)
    return _METHODS[method](training, question, random_state)
