"""The solver's constants. They affect the route to the optimum, not the optimum."""

# The most parameters whose Hessian is formed and factorised.
LARGEST_MATRIX = 2048
# The most products in one solve by conjugate gradients.
MOST_PRODUCTS = 1000
