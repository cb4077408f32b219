"""Lower bounds on the optimum, which prove the gap."""
