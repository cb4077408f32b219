from .classifier import CollapseWarning as CollapseWarning
from .classifier import RobustClassifier as RobustClassifier
from .path import risk_path as risk_path
from .regressor import RobustRegressor as RobustRegressor
from .tuned import RobustClassifierCV as RobustClassifierCV
from .tuned import RobustRegressorCV as RobustRegressorCV
