"""Times SciPy's scrambled Sobol points.

Each line of input is a job: the dimension, the points a call, the calls, and whether to time the
constructor too, as 0 or 1. It answers each with the least seconds that the job took.
"""

import sys
import time

from scipy.stats import qmc

SECONDS = 0.1
FEWEST_ROUNDS = 5


def seconds(dimension, points_a_call, calls, with_new):
    start = time.perf_counter()
    sobol = qmc.Sobol(dimension, scramble=True, seed=1)
    if not with_new:
        # Its first call takes a slower path, which copies the points.
        sobol.random(1)
        start = time.perf_counter()
    for _ in range(calls):
        sobol.random(points_a_call)
    return time.perf_counter() - start


for line in sys.stdin:
    job, times, end = [int(word) for word in line.split()], [], time.perf_counter() + SECONDS
    while len(times) < FEWEST_ROUNDS or time.perf_counter() < end:
        times.append(seconds(*job))
    print(min(times), flush=True)
