from .minimize import minimize_risk as minimize_risk
from .optimum import optimal_value_bound as optimal_value_bound
