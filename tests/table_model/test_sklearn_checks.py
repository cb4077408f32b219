import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from riskbound import TableClassifier, TableRegressor

BY_DESIGN = {
    "check_sample_weight_equivalence_on_dense_data": "As evidence, a heavy row is still one row.",
    "check_supervised_y_2d": "A frame of one column is a usual target, so it gives no warning.",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [TableClassifier(), TableRegressor()], expected_failed_checks=lambda estimator: BY_DESIGN
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
