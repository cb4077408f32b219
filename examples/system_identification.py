"""Identify a filter from a short, noisy record, and draw the robust and the plain estimate."""

import numpy as np
from gallery import BLUE, GREY, command_line, panels
from scipy.linalg import convolution_matrix
from scipy.stats import chi

from riskbound.uncertain import Affine, robust_lstsq, worst_case_residual

SAMPLES, TAPS, NOISE = 12, 10, 0.1


def main():
    rng = np.random.default_rng(0)
    truth = 0.7 ** np.arange(TAPS)
    signal = np.sin(np.arange(SAMPLES) / 4)
    output = np.convolve(signal, truth)[:SAMPLES] + NOISE * rng.normal(size=SAMPLES)
    A = convolution_matrix(signal + NOISE * rng.normal(size=SAMPLES), TAPS)[:SAMPLES]

    rho = NOISE * chi.ppf(0.95, 2 * SAMPLES)
    estimates = {
        "least squares": np.linalg.lstsq(A, output)[0],
        f"robust at ρ = {rho:.2f}": robust_lstsq(A, output, Affine.toeplitz(SAMPLES, TAPS, rho)).x,
    }

    figure, (left, right) = panels()
    left.plot(truth, "k:", label="true filter")
    radii, at_rho = np.linspace(0, 2 * rho, 21), []
    for (name, x), colour in zip(estimates.items(), (GREY, BLUE), strict=True):
        models = [Affine.toeplitz(SAMPLES, TAPS, radius) for radius in radii]
        worst = [worst_case_residual(A, output, x, model).value for model in models]
        left.plot(x, "o-", color=colour, label=name)
        right.plot(radii, worst, color=colour)
        print(f"{name}: worst residual {worst[10]:.3f} at ρ = {radii[10]:.2f}")
        at_rho.append(worst[10])

    right.axvline(rho, color="0.8", zorder=0)
    left.set(xlabel="tap", ylabel="coefficient")
    right.set(xlabel="size of the error in the record", ylabel="worst residual")
    left.legend()
    return figure, {"plain": at_rho[0], "robust": at_rho[1]}


if __name__ == "__main__":
    command_line(main)
