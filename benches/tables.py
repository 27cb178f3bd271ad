"""Computes the tables that are mcquad's own. Needs numpy and mpmath."""

import mpmath
import numpy as np


def lattice_vector(dimensions=128, bits=22, first_level=6):
    """The generating vector of src/points/lattice.rs.

    Each component minimises the sum, over 2^first_level to 2^bits points, of the squared
    worst-case error relative to the best possible at that size. Odd numbers modulo 2^k are
    the powers of 5 and their negatives, so one FFT a level scores every candidate.
    """
    size = 1 << bits
    powers = np.ones(1, dtype=np.int64)
    while len(powers) < size // 4:
        powers = np.concatenate([powers, powers * pow(5, len(powers), size) % size])
    x = np.arange(size) / size
    kernel = 2 * np.pi**2 * (x * x - x + 1 / 6)
    # Row k holds the points that first appear at 2^k, up to reflection.
    rows = {k: (powers[: 1 << (k - 2)] % (1 << k)) << (bits - k) for k in range(2, bits + 1)}
    spectra = {k: np.fft.fft(kernel[row]) for k, row in rows.items()}
    excess = np.zeros(size)
    vector = []
    for axis in range(dimensions):
        total = np.array([excess[0] * kernel[0] + excess[size // 2] * kernel[size // 2]])
        loss = np.zeros(1)
        for k, row in rows.items():
            new = 2 * np.fft.ifft(np.conj(np.fft.fft(excess[row])) * spectra[k]).real
            total = np.resize(total, len(row)) + new
            if k >= first_level and axis > 0:
                loss = np.resize(loss, len(row)) + total / total.min()
        vector.append(int(powers[loss.argmin()]))
        weight = 0.1 / (1 + axis / 4)
        excess += (1 + excess) * weight * kernel[np.arange(size) * vector[-1] % size]
    return vector


def normal_quantile_series(reach=6.25, terms=24):
    """The polynomial of src/domain/normal.rs, highest power first."""
    mpmath.mp.dps = 50

    def quotient(centred):
        s = mpmath.sqrt(1 - mpmath.exp(-(centred + reach / 2)))
        return mpmath.sqrt(2) * mpmath.erfinv(s) / s

    return [float(c) for c in mpmath.chebyfit(quotient, [-reach / 2, reach / 2], terms)]


def normal_tail_series(middle=5.5, reach=3, terms=32):
    """The polynomial in the root of w that takes over from the one above, highest power first."""
    mpmath.mp.dps = 80

    def quotient(centred):
        s = mpmath.sqrt(1 - mpmath.exp(-((centred + middle) ** 2)))
        return mpmath.sqrt(2) * mpmath.erfinv(s) / s

    return [float(c) for c in mpmath.chebyfit(quotient, [-reach, reach], terms)]


def minimax(equation, reach, points=600):
    """Doubles c that minimise the largest |target - c . row| for x in (0, reach].

    `equation(x)` returns the row and the target. Lawson's reweighted least squares finds each
    correction. Coefficients are rounded one at a time, so that later ones absorb the rounding.
    """
    mpmath.mp.dps = 50
    grid = [reach * mpmath.sinpi(mpmath.mpf(i + 1) / (2 * points)) for i in range(points)]
    rows, targets = map(np.array, zip(*map(equation, grid)))
    fit = np.array([mpmath.mpf(0)] * rows.shape[1])
    for first in range(len(fit)):
        free = rows[:, first:].astype(float)
        # The first pass leaves a residual small enough for doubles to resolve in the second.
        for rounds in (1, 300):
            residual, weights = (targets - rows @ fit).astype(float), np.ones(points)
            for _ in range(rounds):
                root = np.sqrt(weights / weights.max())
                step = np.linalg.lstsq(free * root[:, None], residual * root, rcond=0)[0]
                weights *= abs(residual - free @ step) / abs(residual).max() + 1e-30
                weights /= weights.max()
            fit[first:] += step
        fit[first] = mpmath.mpf(float(fit[first]))
    return [float(c) for c in fit]


def ulp(x):
    """The spacing of doubles at x, up to a constant factor."""
    return 2 ** mpmath.floor(mpmath.log(x, 2))


def split(constant, bits, parts):
    """Positive doubles that sum to the constant. All but the last have at most `bits` bits."""
    mpmath.mp.dps = 50
    rest, heads = +constant, []
    for _ in range(parts - 1):
        unit = ulp(rest) / 2 ** (bits - 1)
        heads.append(mpmath.floor(rest / unit) * unit)
        rest -= heads[-1]
    return [float(part) for part in [*heads, rest]]


def exp_tables():
    """EVEN, ODD and LN_2_PARTS of src/math/exp.rs: odd / even is fitted to tanh(r / 2)."""

    def equation(r):
        tanh = mpmath.tanh(r / 2)
        return [tanh, tanh * r**2, tanh * r**4, -r, -(r**3)], r**5

    fit = minimax(equation, 0.3466)
    return fit[:3], fit[3:], split(mpmath.ln2, 42, 2)


def ln_series(terms=6):
    """SERIES of src/math/ln.rs, fitted to the error in units of the last place."""

    def equation(s):
        exact = 2 * mpmath.atanh(s)
        unit = ulp(exact)
        return [s ** (2 * k + 3) / unit for k in range(terms)], (exact - 2 * s) / unit

    return minimax(equation, 0.17158)


def sin_tables(terms=8):
    """SERIES and PI_PARTS of src/math/trig.rs, fitted to the error in units of the last place."""

    def equation(r):
        exact = mpmath.sin(r)
        unit = ulp(exact)
        return [r ** (2 * k + 3) / unit for k in range(terms)], (exact - r) / unit

    return minimax(equation, 1.5708), split(mpmath.pi, 33, 3)


def discrete_gauss(points=128, nodes=8):
    """GAUSS_NODES and GAUSS_WEIGHTS of src/methods/quadrature/sweep.rs, by Golub and Welsch's method."""
    mpmath.mp.dps = 50
    jacobi = mpmath.zeros(nodes)
    for k in range(1, nodes):
        squared = mpmath.mpf(k * k * (points * points - k * k)) / (4 * (4 * k * k - 1))
        jacobi[k, k - 1] = jacobi[k - 1, k] = mpmath.sqrt(squared)
    roots, vectors = mpmath.eigsy(jacobi)
    weights = [float(points * vectors[0, i] ** 2) for i in range(nodes)]
    return [float(root + mpmath.mpf(points - 1) / 2) for root in roots], weights


if __name__ == "__main__":
    normal = (normal_quantile_series, normal_tail_series)
    for table in (exp_tables, ln_series, sin_tables, discrete_gauss, *normal, lattice_vector):
        print(table.__name__, table(), flush=True)
