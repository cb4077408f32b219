"""Train a small network on the mean loss and on worst cases.

The points lie on two noisy half-moons. Each line of the table is measured on new points.
"""

import numpy as np
import torch
from gallery import BLUE, GREEN, GREY, command_line, panels
from sklearn.datasets import make_moons
from torch.nn.functional import cross_entropy

from riskbound import ChiSquare, CVaR
from riskbound.adapters.torch import RobustLoss


def moons(n_rows, seed):
    X, y = make_moons(n_rows, noise=0.3, random_state=seed)
    return torch.tensor(X, dtype=torch.float32), torch.tensor(y)


def train(reduce, X, y):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(40):
        for rows in torch.randperm(len(X)).split(256):
            optimiser.zero_grad()
            reduce(cross_entropy(network(X[rows]), y[rows], reduction="none")).backward()
            optimiser.step()
    return network


def main():
    training, (X, y) = moons(2_000, seed=0), moons(20_000, seed=1)
    reducers = {"mean": torch.mean} | {repr(s): RobustLoss(s) for s in (ChiSquare(0.5), CVaR(0.5))}
    print(f"{'trained on':22} {'error':>6} {'mean loss':>10} {'worst 10%':>10}")
    figure, axes = panels(1, 1)
    shares, tails = np.geomspace(0.001, 1, 40), {}
    for (name, reduce), colour in zip(reducers.items(), (GREY, BLUE, GREEN), strict=True):
        scores = train(reduce, *training)(X).detach()
        losses = cross_entropy(scores, y, reduction="none").numpy()
        error = (scores.argmax(1) != y).float().mean()
        tails[name] = tail = CVaR(0.1).worst_case(losses).value
        print(f"{name:22} {error:6.1%} {losses.mean():10.2f} {tail:10.2f}")
        curve = [CVaR(share).worst_case(losses).value for share in shares]
        axes.semilogx(shares, curve, color=colour, label=f"trained on {name}")
    axes.set(xlabel="worst share of new points", ylabel="their mean log-loss", ylim=(0, None))
    axes.legend()
    return figure, tails


if __name__ == "__main__":
    command_line(main)
