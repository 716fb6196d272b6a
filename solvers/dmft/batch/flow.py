"""The examples and the weights in batch learning, whose time is τ = ∫η dt.

The paths are smooth, so the kicks span few directions. Let F_i be an orthonormal basis of them. Each F_i
opens one direction of the weights, along which the examples have a fresh normal component e_i. With L the
coordinates of J, the two processes become

    x = Ry + Σ_i L_i (e_i + F_i/√α)        dL_i/dτ = E[G e_i] + E[G F_i]/√α − γL_i
"""

import numpy as np
from scipy.special import exprel

from dynrep.theory import Array, UnitModel

from ..sampling.population import Population
from ..sampling.sobol import normal_index, normal_table, random_net, uniforms
from ..scheme import Seed, streams
from .basis import Basis
from .forces import Forces

_TRUNCATION = 0.4  # a new direction waits until it is this share of a step
_COORDINATES = 16  # of Sobol points; later directions are small, and get pseudo-random normals
_ROUNDING = 1e-13
_PUSH = 0.03  # all the pushes that measure the response together, as a share of |J|


class Flow:
    """J's coordinates are along the teacher, the start, `pushes` spare directions, and then those of the F_i.

    With pushes, examples come in pairs that differ only in the sign of their spare components.
    """

    def __init__(
        self, model: UnitModel, population: Population, samples: int, seed: Seed, pushes: int = 0
    ) -> None:
        sampling, probing, self._rng = streams(seed, 3)
        pairs = 2 if pushes else 1
        self._model, self._copies, self._fixed = model, pairs * population.copies, 2 + pushes
        self._net = random_net(samples // self._copies, _COORDINATES, sampling)
        self._coordinates = iter(range(population.dimensions, _COORDINATES))
        examples = population.draw(uniforms(self._net.part(slice(population.dimensions)).points()))
        self.y, self.z, start, self.mass = (np.tile(values.ravel(), pairs) for values in examples)
        self._normals, self._kicks = Basis(self._fixed + 64, self.mass), Basis(64, self.mass)
        self._normals.append(np.tile(population.signal(examples)[0], pairs))
        self._add_normal(start)
        for _ in range(pushes):
            signs = probing.choice([-1.0, 1.0], samples // 2)
            self._normals.append(np.concatenate([signs, -signs]))
        self._truncation = _TRUNCATION * (_PUSH / pushes if pushes else 1)
        self._waiting = np.zeros(samples)  # own kicks that have no direction yet
        self._stride, self._last_step = 0.0, np.inf
        self.J = np.r_[model.student.r0, np.sqrt(model.student.delta0), np.zeros(pushes)]
        self.x = self._fields()
        self._move = np.zeros(samples)
        self.forces = Forces(model, self.x, self.z, self.mass)

    @property
    def size(self) -> float:
        return length(self.J)

    def open(self, step: float) -> None:
        """Leave J = 0 by one Euler step, with the rule's own value at x = 0."""
        self._apply(self._model.rule(self.x, self.z), step, 0.0)
        self.x = self._fields()
        self.forces = Forces(self._model, self.x, self.z, self.mass)

    def push(self, index: int, step: float) -> None:
        """Move J a little in a spare direction."""
        self.J[2 + index] = _PUSH * (self.size or step) / np.sqrt(self._fixed - 2)
        self.x = self._fields()

    def step(self, step: float) -> float:
        """Returns Et over the step."""
        # Decay limits how far a force can move a field, however long the step.
        gamma = self._model.update.gamma
        reach = 2 * np.tanh(gamma * step / 2) / gamma if gamma * step > 1e-9 else step
        self._move *= step / self._last_step
        error = self.forces.update(self.x, self._move, reach)
        self._apply(self.forces.g, step, self._truncation)
        last, self.x, self._last_step = self.x, self._fields(), step
        self._move = self.x - last
        return error

    def _fields(self) -> Array:
        x = self._waiting / self._model.alpha
        self._normals.add_to(x, self.J)
        self._kicks.add_to(x, self.J[self._fixed :] / np.sqrt(self._model.alpha))
        return x

    def _apply(self, force: Array, step: float, truncation: float) -> None:
        """A constant force on each example, with the decay integrated exactly."""
        gamma, root_alpha = self._model.update.gamma, np.sqrt(self._model.alpha)
        decay, duration = np.exp(-gamma * step), step * exprel(-gamma * step)
        self._waiting *= decay
        self._waiting += duration * force
        before, self.J = self.J, decay * self.J + duration * self._normals.overlaps(force)
        self._absorb()
        self._stride = max(length(self.J - before), self._stride / 2)
        least = root_alpha * (truncation * self._stride + _ROUNDING * self.size)
        if self._size_of(self._waiting) <= least:
            return
        self._absorb()  # the first pass leaves rounding errors, which must not become a direction
        if (size := self._size_of(self._waiting)) > least:
            self.J = np.append(self.J, size / root_alpha)
            self._kicks.append(self._waiting / size)
            self._waiting[:] = 0
            self._add_normal(np.tile(self._fresh_normal(), self._copies))

    def _absorb(self) -> None:
        self.J[self._fixed :] += self._kicks.remove_from(self._waiting) / np.sqrt(self._model.alpha)

    def _fresh_normal(self) -> Array:
        if (coordinate := next(self._coordinates, None)) is None:
            places = self._rng.integers(
                len(normal_table()), size=len(self.y) // self._copies, dtype=np.uint16
            )
        else:
            places = normal_index(self._net.part(slice(coordinate, coordinate + 1)).points()[0])
        return normal_table().take(places).astype(float)

    def _add_normal(self, normal: Array) -> None:
        """A new e is independent of all that came before. Making it so in the sample removes most bias."""
        self._normals.remove_from(normal)
        self._kicks.remove_from(normal)
        self._normals.append(normal / self._size_of(normal))

    def _size_of(self, values: Array) -> float:
        return float(np.sqrt(np.einsum("i,i,i", self.mass, values, values) / len(values)))


def length(vector: Array) -> float:
    return float(np.sqrt(np.square(vector).sum()))


def padded(vectors: list[Array]) -> Array:
    """Coordinates from different times as rows, with zeros for the directions that opened later."""
    rows = np.zeros((len(vectors), len(vectors[-1])))
    for row, vector in zip(rows, vectors, strict=True):
        row[: len(vector)] = vector
    return rows
