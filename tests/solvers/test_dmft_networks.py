"""The memory scheme for several units and for levels, against a small NumPy simulation."""

import numba
import numpy as np

from dynrep.solvers.dmft.online.arrivals import Timing
from dynrep.solvers.dmft.online.memory.presentations import Presentations
from dynrep.solvers.dmft.online.memory.process import Network, Process, Start, Steps
from dynrep.solvers.dmft.online.memory.scheme import running_sums
from dynrep.solvers.dmft.online.optimiser import Optimiser
from dynrep.theory import LANES

ALPHA, ETA, GAMMA, END, STEPS = 3.0, 0.5, 0.05, 12.0, 120
R0, DELTA0 = np.array([[0.3], [-0.1]]), np.array([[0.5, 0.1], [0.1, 0.8]])
LEVELS = np.array([[0.25, 2.5, 0.6], [0.75, 0.5, 0.4]])
POINTER = numba.types.CPointer(numba.float64)
SIGNATURE = numba.void(POINTER, POINTER, POINTER, numba.intp)


@numba.cfunc(SIGNATURE)
def force(x, z, out, count):
    for i in range(count):
        one, two = np.tanh(x[i]), np.tanh(x[count + i])
        out[i], out[count + i] = (z[i] - one - two) * (1 - one**2), (z[i] - one - two) * (1 - two**2)


@numba.cfunc(SIGNATURE)
def error(x, z, out, count):
    for i in range(count):
        out[i] = (z[i] - np.tanh(x[i]) - np.tanh(x[count + i])) ** 2 / 2


def theory(seed, samples=1 << 14):
    rng = np.random.default_rng(seed)
    y = rng.standard_normal((1, samples))
    x = R0 @ y + np.linalg.cholesky(DELTA0) @ rng.standard_normal((2, samples))
    network = Network(force.address, error.address, R0, DELTA0, LEVELS, ALPHA, Optimiser(GAMMA))
    presentations = Presentations(Timing("random"), samples // LANES, 1, 0.0, rng)
    process = Process(
        network, Start(y, np.sign(y[0]), x, np.zeros(2), np.ones(samples), 1.0), presentations, 6, rng
    )
    epochs, each = np.arange(STEPS + 2) * END / STEPS / ALPHA, np.ones(STEPS + 1)
    sums = running_sums(epochs, 6)
    trace = process.advance(
        Steps(ALPHA * epochs[:-1], ETA * each, ETA * END / STEPS * each, *sums, each > 0), epochs
    )
    return [*trace.Q[-1].ravel(), *trace.R[-1].ravel(), trace.errors[-1, 1]]


def simulation(seed, n=800):
    rng = np.random.default_rng(seed)
    share, eigenvalue, teacher_share = np.repeat(LEVELS, (n * LEVELS[:, 0]).astype(int), axis=0).T
    inputs = np.sqrt(eigenvalue) * rng.choice([-1.0, 1.0], (int(ALPHA * n), n))
    teacher = np.sqrt(teacher_share / (share * eigenvalue * n)) * rng.choice([-1.0, 1.0], n)
    J = R0 * teacher + np.linalg.cholesky(DELTA0) @ rng.standard_normal((2, n)) / n**0.5
    z = np.sign(inputs @ teacher)
    for row in rng.integers(len(z), size=int(END * n)):
        g = np.tanh(J @ inputs[row])
        J += ETA / n * (np.outer((z[row] - g.sum()) * (1 - g**2), inputs[row]) - GAMMA * J)
    loss = np.mean((z - np.tanh(J @ inputs.T).sum(axis=0)) ** 2) / 2
    return [*(J * eigenvalue @ J.T).ravel(), *(J * eigenvalue @ teacher), loss]


def test_two_units_on_two_levels_follow_the_simulation():
    predicted, measured = (np.array([run(seed) for seed in range(12)]) for run in (theory, simulation))
    noise = np.hypot(predicted.std(axis=0, ddof=1), measured.std(axis=0, ddof=1)) / 12**0.5
    assert noise.max() < 0.02, "so wide an error would pass anything"
    gap = np.abs(predicted.mean(axis=0) - measured.mean(axis=0))
    assert np.all(gap <= 4 * noise + 3 / 800)  # four standard errors, and 3/N for the simulation's size
