"""Classify points by the nearest of the classes' barycenters."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from riskbound.checks import (
    Floats,
    InputError,
    as_array,
    check_aligned,
    check_labels,
    check_weights,
)

from .inputs import count_items, items_of, read_array, take
from .means import find_mean
from .observations import weigh_units_equally
from .spaces import Space, check_space
from .support import read_near


class NearestBarycenter(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Predict the class whose barycenter is nearest. For covariance matrices it is known as MDM.

    Parameters
    ----------
    space : str or Space, default="euclidean"
        As in `barycenter`. `X` is a list or a stack of its points.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    centers_ : list
        The barycenter of each class.

    Examples
    --------
    >>> X = [np.diag([1, 8]), np.diag([1, 2]), np.diag([9, 1]), np.diag([4, 1])]
    >>> model = NearestBarycenter("spd").fit(X, ["tall", "tall", "wide", "wide"])
    >>> model.predict([np.diag([2, 5]), np.diag([5, 2])]).tolist()
    ['tall', 'wide']
    """

    def __init__(self, space: str | Space = "euclidean") -> None:
        self.space = space

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        units: ArrayLike | None = None,
    ) -> Self:
        """Find each class's barycenter. With `units`, each unit counts equally within a class."""
        space, n = check_space(self.space), count_items(X, "X")
        check_aligned(X=X, y=y, sample_weight=sample_weight, units=units)
        classes, codes = check_labels(y, "y", n_rows=n)
        if any(isinstance(label, float) and label % 1 for label in classes):
            raise InputError("y must hold class labels, but its values are continuous.")
        weights = check_weights(sample_weight, n)
        weights = np.ones(n) if weights is None else weights
        unit_codes = None if units is None else check_labels(units, "units", n_rows=n)[1]
        points = as_array(X) if hasattr(X, "__array__") else X
        centers, firsts = [], []
        for code, label in enumerate(classes):
            rows = np.flatnonzero((codes == code) & (weights > 0))
            if not rows.size:
                raise InputError(f"sample_weight is zero for all of class {label!r}.")
            within = None if unit_codes is None else unit_codes[rows]
            shares = weigh_units_equally(rows.size, within, weights[rows])[0].weights
            data = space.read(take(points, rows), items_of("X", rows))
            centers.append(find_mean(space, data, shares).center)
            firsts.append(rows[0])
        if isinstance(centers[0], np.ndarray | np.number):
            # Each class was read alone, and their shapes must agree too.
            read_array(centers, items_of("X", np.array(firsts)))
        self.classes_, self.centers_ = _as_classes(classes), centers
        self._check_columns(X, reset=True)
        return self

    def transform(self, X: Any) -> Floats:
        """Return each point's distance from each class's barycenter, with a column for each."""
        return self._distances(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each point's class."""
        nearest = self._distances(X).argmin(axis=1)
        return np.asarray(self.classes_[nearest])

    def decision_function(self, X: Any) -> Floats:
        """Return minus the squared distances; for two classes, the second's less the first's."""
        scores = -(self._distances(X) ** 2)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """Return the softmax of minus the squared distances. It is not calibrated."""
        distances = self._distances(X)
        least = distances.min(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            return np.asarray(softmax((least - distances) * (least + distances), axis=1))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"distance_{label}" for label in self.classes_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _distances(self, X: Any) -> Floats:
        check_is_fitted(self)
        count_items(X, "X")
        self._check_columns(X, reset=False)
        space = check_space(self.space)
        data = read_near(space, X, self.centers_[0], "X")
        return np.column_stack([space.distances(data, center) for center in self.centers_])

    def _check_columns(self, X: Any, *, reset: bool) -> None:
        # The values of a sample have no fixed number or order.
        if isinstance(self.centers_[0], np.ndarray) and self.centers_[0].ndim == 1:
            try:
                validate_data(self, X, reset=reset, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from None


def _as_classes(labels: list[Any]) -> NDArray[Any]:
    """Return labels as an array, without turning mixed ones into text or tuples into rows."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        return np.array(labels)
    return np.fromiter(labels, dtype=object)
