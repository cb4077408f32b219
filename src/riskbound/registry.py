"""The names of the losses and of the ambiguity sets. Reading them imports no NumPy."""

# Each name's class, as module:class within `riskbound.solver.losses`.
LOSSES = {
    "logistic": "logistic:Logistic",
    "hinge": "kinked:Hinge",
    "squared_hinge": "squared_hinge:SquaredHinge",
    "squared": "squared:Squared",
    "absolute": "kinked:Absolute",
    "quantile": "kinked:Quantile",
    "huber": "huber:Huber",
    "poisson": "poisson:Poisson",
    "gamma": "gamma:Gamma",
    "tweedie": "tweedie:Tweedie",
}
# Each name's class, as module:class within `riskbound.ambiguity`.
SETS = {
    "chi-square": "chi_square:ChiSquare",
    "kl": "kl:KL",
    "cvar": "cvar:CVaR",
    "worst-group": "worst_group:WorstGroup",
}
