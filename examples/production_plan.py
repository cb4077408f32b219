"""Plan drug production three ways, and draw how each plan fares when a raw material is weak."""

import cvxpy as cp
import numpy as np
from gallery import BLUE, GREY, ORANGE, command_line, panels

from riskbound.uncertain import Box, Deviation, globalized

ALPHA = 0.03


def main():
    y = cp.Variable(4, nonneg=True)  # Two raw materials, then two drugs.
    cost = np.array([100, 199.9, 700, 800]) @ y
    profit = np.array([6200, 6900]) @ y[2:] - cost
    limits = [
        cost <= 100_000,
        y[0] + y[1] <= 1000,
        y[2:] @ [90, 100] <= 2000,
        y[2:] @ [40, 50] <= 800,
    ]
    shortage = np.array([-0.01, -0.02, 0.5, 0.6]) @ y
    effect = cp.multiply([-5e-5, -4e-4], y[:2])
    plans = {
        "nominal": [shortage <= 0],
        "robust": globalized(shortage, effect, Deviation(Box(-1, 1))),
        f"globalized, α = {ALPHA}": globalized(
            shortage, effect, Deviation(Box(-1, 1), cone="nonpos", alpha=ALPHA)
        ),
    }

    figure, axes = panels(1, 1)
    beyond, profits, shortages = np.linspace(0, 5, 51), [], []
    sizes = np.append(0, 1 + beyond)
    for (name, constraints), colour in zip(plans.items(), (GREY, ORANGE, BLUE), strict=True):
        earned = cp.Problem(cp.Maximize(profit), [*limits, *constraints]).solve("CLARABEL")
        # Both contents fall to the edge of the range, and then the one that hurts more falls on.
        inside, outside = -effect.value.sum(), -effect.value.min()
        missing = shortage.value + np.append(0, inside + outside * beyond)
        fine = np.linspace(0, sizes[-1], 601)
        label = f"{name}: profit {earned:,.0f}"
        axes.plot(fine, np.maximum(np.interp(fine, sizes, missing), 0), color=colour, label=label)
        print(f"{label}, shortage {missing[-1]:.3f} g at a shock of {sizes[-1]:g}")
        profits.append(earned)
        shortages.append(missing[-1])

    axes.axvspan(0, 1, color="0.93", label="normal range")
    axes.set(
        xlabel="size of the shock (1 is the edge of the normal range)",
        ylabel="worst shortage of active agent, g",
        xlim=(0, sizes[-1]),
    )
    axes.legend(loc=(0.19, 0.68))
    return figure, {"profits": profits, "shortages": shortages}


if __name__ == "__main__":
    command_line(main)
