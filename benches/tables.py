"""Computes the two tables that are mcquad's own. Needs numpy and mpmath."""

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
    """The polynomial of src/map/normal.rs, highest power first."""
    mpmath.mp.dps = 50

    def quotient(centred):
        s = mpmath.sqrt(1 - mpmath.exp(-(centred + reach / 2)))
        return mpmath.sqrt(2) * mpmath.erfinv(s) / s

    return [float(c) for c in mpmath.chebyfit(quotient, [-reach / 2, reach / 2], terms)]


print(lattice_vector())
print(normal_quantile_series())
