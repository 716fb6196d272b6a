"""One self-consistent run of batch learning, in the time τ = ∫η dt.

The paths are smooth, so the kicks span few directions. Let F_i be an orthonormal basis of them. Each F_i
opens one direction of the weights, along which the examples have a fresh normal component e_i. With L the
coordinates of J, the two processes become

    x = Ry + Σ_i L_i (e_i + F_i/√α)        dL_i/dτ = E[G e_i] + E[G F_i]/√α − γL_i
"""

import numpy as np
from scipy.special import exprel

from dynrep.theory import Array, Model, Progress

from .basis import Basis, root_mean_square
from .forces import Forces, jumps_at_zero
from .replica import Examples, Indices, Job, Replica, Stop, out_of_range, streams
from .sobol import normal_index, normal_table, random_net, uniforms

_TRUNCATION = 0.1  # a new direction waits until it is this share of a step
_COORDINATES = 16  # of Sobol points; later directions are small, and get pseudo-random normals
_ROUNDING = 1e-13
_NEARLY_ZERO = 0.03
_RATTLING = 20  # steps, in which a J that moves smoothly travels about its own length at most
_PROBE = 0.03  # all probes together, as a share of |J|


class Flow:
    """The examples and the weights at one time.

    J's coordinates are along the teacher, the start, `probes` spare directions, and then those of the F_i.
    Examples come in pairs that differ only in the sign of their probe components.
    """

    def __init__(self, model: Model, samples: int, steps: int, probes: int, seed: tuple[int, ...]) -> None:
        sampling, probing, self._rng = streams(seed, 3)
        self._model, self._copies, self._fixed = model, 2 if probes else 1, 2 + probes
        self._net = random_net(samples // self._copies, _COORDINATES, sampling)
        self._coordinates = iter([1, 3, *range(5, _COORDINATES)])
        fields = model.teacher.sample(uniforms(self._net.part(slice(0, 5, 2)).points()), model.rule.odd)
        self.y, self.z = (np.tile(field, self._copies) for field in fields)
        self._normals, self._kicks = Basis(self._fixed + steps, samples), Basis(steps, samples)
        self._normals.append(self.y)
        self._add_normal()
        for _ in range(probes):
            signs = probing.choice([-1.0, 1.0], samples // 2)
            self._normals.append(np.concatenate([signs, -signs]))
        self._waiting = np.zeros(samples)  # own kicks that have no direction yet
        self._stride = 0.0
        self.J = np.zeros(self._fixed + steps)
        self.J[:2] = model.r0, np.sqrt(model.delta0)

    @property
    def rank(self) -> int:
        return self._normals.rank

    def fields(self) -> Array:
        x = self._waiting / self._model.alpha
        self._normals.add_to(x, self.J[: self.rank])
        self._kicks.add_to(x, self.J[self._fixed : self.rank] / np.sqrt(self._model.alpha))
        return x

    def advance(self, force: Array, step: float, truncation: float) -> None:
        """Apply a constant force on each example, with the decay integrated exactly."""
        gamma, root_alpha = self._model.gamma, np.sqrt(self._model.alpha)
        decay = np.exp(-gamma * step)
        duration = step * exprel(-gamma * step)
        self._waiting *= decay
        self._waiting += duration * force
        before = self.J.copy()
        self.J *= decay
        self.J[: self.rank] += duration * self._normals.overlaps(force)
        self._absorb()
        self._stride = max(length(self.J - before), self._stride / 2)
        least = root_alpha * (truncation * self._stride + _ROUNDING * length(self.J))
        if root_mean_square(self._waiting) <= least:
            return
        self._absorb()  # the first pass leaves rounding errors, which must not become a direction
        if (size := root_mean_square(self._waiting)) > least:
            self.J[self.rank] = size / root_alpha
            self._kicks.append(self._waiting / size)
            self._waiting[:] = 0
            self._add_normal()

    def _absorb(self) -> None:
        self.J[self._fixed : self.rank] += self._kicks.remove_from(self._waiting) / np.sqrt(self._model.alpha)

    def _add_normal(self) -> None:
        """A new e is independent of all that came before. Making it so in the sample removes most bias."""
        coordinate = next(self._coordinates, None)
        if coordinate is None:
            places = self._rng.integers(
                len(normal_table()), size=len(self.y) // self._copies, dtype=np.uint16
            )
        else:
            places = normal_index(self._net.part(slice(coordinate, coordinate + 1)).points()[0])
        normal = np.tile(normal_table().take(places).astype(float), self._copies)
        self._normals.remove_from(normal)
        self._kicks.remove_from(normal)
        self._normals.append(normal / root_mean_square(normal))


def length(vector: Array) -> float:
    return float(np.sqrt(np.square(vector).sum()))


def run_batch(model: Model, opening: float, job: Job, seed: tuple[int, ...], report: Progress) -> Replica:
    replica, path = _descend(model, opening, job, np.empty(0, np.int64), seed, report)
    if not job.two_time:
        return replica
    seen = path[job.watched[job.watched < len(path)]]
    return replica._replace(C=np.einsum("ia,ja->ij", seen, seen))


def batch_response(model: Model, opening: float, job: Job, seed: tuple[int, ...], report: Progress) -> Array:
    """K(t, t′) at the watched nodes: J gets a small push in a spare direction at each, and we follow it."""
    _, path = _descend(model, opening, job, job.watched, seed, report)
    watched = job.watched[job.watched < len(path)]
    pushes = path[watched, 2 : 2 + len(watched)]
    return np.asarray(np.tril(pushes / np.diag(pushes)))


def _descend(
    model: Model, opening: float, job: Job, probed: Indices, seed: tuple[int, ...], report: Progress
) -> tuple[Replica, Array]:
    steps = np.diff(job.nodes)
    steps = np.r_[steps, steps[-1]]  # Et at the last node lies between two steps, like the others
    flow = Flow(model, job.samples, len(steps) + 1, len(probed), seed)
    last = flow.fields()
    forces = Forces(model, last, flow.z)
    errors = [float(np.mean(1 - np.sign(last) * np.sign(flow.z)) / 2)]
    may_collapse = jumps_at_zero(model.rule, flow.z)
    path: list[Array] = []
    ranks, sizes, moves, kept = [], [], [], []
    for k, step in enumerate(steps):
        size = length(flow.J)
        sizes.append(size)
        stop = out_of_range(size**2)
        if k:
            moves.append(length(flow.J - path[-1]))
        if may_collapse and not stop and _collapsed(job.nodes, sizes, moves, opening > 0):
            stop = Stop.COLLAPSED
        if stop:
            break
        x = flow.fields()
        move = (x - last) * (step / steps[k - 1])
        if k in probed:
            flow.J[2 + np.searchsorted(probed, k)] = _PROBE * (size or step) / np.sqrt(len(probed))
            x = flow.fields()
        path.append(flow.J.copy())
        ranks.append(flow.rank)
        if job.kept and k in job.watched:
            kept.append(forces.pinned(x[: job.kept]))
        if opening and not k:
            flow.advance(model.rule(x, flow.z), opening, 0.0)
            forces = Forces(model, x := flow.fields(), flow.z)
        # Decay limits how far a force can move a field, however long the step.
        reach = 2 * np.tanh(model.gamma * step / 2) / model.gamma if model.gamma * step > 1e-9 else step
        errors.append(forces.update(x, move, reach))
        flow.advance(forces.g, step, _TRUNCATION if not len(probed) else _TRUNCATION * _PROBE / len(probed))
        last = x
        report(k / len(steps))

    J, watched = np.array(path), job.watched[job.watched < len(path)]
    Et = np.interp(job.nodes[watched], np.r_[0, job.nodes + steps / 2][: len(errors)], errors)
    examples = Examples(np.array(kept), flow.y[: job.kept], flow.z[: job.kept]) if job.kept else None
    speed = np.array(moves[: len(J) - 1]) / steps[: len(J) - 1]
    bias = (np.array(ranks)[watched] - 2) / job.samples
    return Replica(
        J[:, 0], np.square(J[:, 1:]).sum(axis=1), Et, bias, speed, np.zeros(len(Et)), examples, stop=stop
    ), J


def _collapsed(nodes: Array, sizes: list[float], moves: list[float], from_zero: bool) -> bool:
    """Whether J is falling to 0 faster than exponentially, or is already rattling around it."""
    k, peak = len(sizes) - 1, int(np.argmax(sizes))
    reach = max(sizes[-_RATTLING - 1 :])
    if sum(moves[-_RATTLING:]) > 2.5 * reach and (from_zero or reach < 0.2 * sizes[peak]):
        return True
    if not 0 < sizes[k] < _NEARLY_ZERO * sizes[peak]:
        return False
    mean_rate = np.log(sizes[peak] / sizes[k]) / (nodes[k] - nodes[peak])
    return bool(np.log(sizes[k - 1] / sizes[k]) / (nodes[k] - nodes[k - 1]) > 3 * mean_rate)
