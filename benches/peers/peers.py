"""Runs one Python peer on one case: peers.py PEER CASE EVALUATIONS SEEDS.

Integrands are vectorised, as each peer's manual advises. They take one row for each axis.
"""

import os
import sys
import time
import warnings

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gvar
import numpy as np
import qmcpy
import vegas
from scipy import integrate, stats


def peak(x, centre):
    return np.exp(-100 * ((x - centre) ** 2).sum(axis=0))


def three_peaks(x):
    return sum(np.exp(-((x - centre) ** 2).sum(axis=0) / 0.0018) for centre in (0.23, 0.39, 0.74))


def asian_call(motion):
    """Takes one row of Brownian motion for each path."""
    times = np.arange(1, motion.shape[-1] + 1) / motion.shape[-1]
    mean = np.exp(0.03 * times + 0.2 * motion).mean(axis=-1)
    return np.exp(-0.05) * np.maximum(100 * mean - 100, 0)


# Dimension, lower bound, upper bound, integrand.
CASES = {
    "a": (1, 0, 1, lambda x: x[0] ** 2),
    "b": (1, 0, 1, lambda x: np.sqrt(1 - x[0] ** 2)),
    "c": (3, 0, np.pi, lambda x: 1 / (np.pi**3 * (1 - np.cos(x).prod(axis=0)))),
    "d": (4, 0, 1, lambda x: peak(x, 0.5)),
    "e": (8, 0, 1, lambda x: np.cos(0.6 * np.pi + np.arange(1, 9) / 4 @ x)),
    "f": (5, -1, 1, lambda x: ((x**2).sum(axis=0) < 1).astype(float)),
    "g": (4, 0, 1, lambda x: peak(x, 1 / 3) + peak(x, 2 / 3)),
    **{f"peaks-{dimension}": (dimension, 0, 1, three_peaks) for dimension in (4, 7, 10)},
    **{f"asian-{dates}": (dates, None, None, asian_call) for dates in (64, 256)},
}


def run_scipy(dimension, a, b, f, n, seed):
    points = stats.qmc.Sobol(dimension, seed=seed)
    result = integrate.qmc_quad(f, [a] * dimension, [b] * dimension, n_points=n // 8, qrng=points)
    return result.integral, stats.t.ppf(0.975, 7) * result.standard_error, n, False


def run_vegas(dimension, a, b, f, n, seed):
    evaluations = 0

    @vegas.rbatchintegrand
    def counted(x):
        nonlocal evaluations
        evaluations += x.shape[-1]
        return f(x)

    gvar.ranseed(seed + 1)
    integrator = vegas.Integrator([[a, b]] * dimension)
    integrator(counted, nitn=5, neval=n // 25)
    result = integrator(counted, nitn=5, neval=4 * n // 25)
    # Q is the p-value of the iterations' χ², which the manual says to check.
    return result.mean, 1.96 * result.sdev, evaluations, result.Q < 0.05


def run_qmcpy(dimension, a, b, f, n, seed):
    """One scrambled net of n points: its best accuracy, with no error bar."""
    x = qmcpy.DigitalNetB2(dimension, seed=seed).gen_samples(n)
    return (b - a) ** dimension * f(a + (b - a) * x.T).mean(), float("nan"), n, False


def run_qmcpy_pca(dimension, _a, _b, f, n, seed):
    """Brownian motion from its principal components, with 16 replications."""
    net = qmcpy.DigitalNetB2(dimension, seed=seed, replications=16)
    means = f(qmcpy.BrownianMotion(net, decomp_type="PCA").gen_samples(n // 16)).mean(axis=-1)
    return means.mean(), stats.t.ppf(0.975, 15) * means.std(ddof=1) / 4, n, False


warnings.simplefilter("ignore")
peer, case, n, seeds = sys.argv[1:]
run = {"SciPy": run_scipy, "vegas": run_vegas, "QMCPy": run_qmcpy, "QMCPy-PCA": run_qmcpy_pca}[peer]
run(*CASES[case], 1 << 12, 0)
for seed in range(int(seeds)):
    start = time.perf_counter()
    answer = run(*CASES[case], int(n), seed)
    print(*map(float, answer), time.perf_counter() - start)
