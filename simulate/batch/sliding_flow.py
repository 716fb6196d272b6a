"""The batch flow of a rule with jumps, such as the Perceptron.

Where G drops as x crosses a breakpoint, a field can stick there, with the value of G between the two sides
that holds it in place. Explicit steps would chatter around that. Here each drop is a multiplier, which every
step corrects by how far the field would otherwise end from the breakpoint (a linearised augmented Lagrangian
method). The rest of G is taken at the predicted middle of the step. A step costs one product from each side.

Its steps also pass a jump in t, Q or R, so it serves any rule or rate that uses them, and the sphere.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, ComputationError, Rule

from ..data import Task, inner, length, uses_state
from ..learner import OutOfRange, StudentState, margin
from .flow import Flow
from .learner import decay_of

TOLERANCE = 1e-4
"""On the distance between a step and its prediction from the step before, relative to |J|."""
COLLAPSE = "the weights fall to J = 0"

_REFUSAL = 10  # tolerances; refusing more readily would only unsettle the multipliers
_MAX_GROWTH = 1.2
_ERROR_MEMORY = 0.95
_RESPONSIVENESS = 0.05
_MAX_SHRINKAGE = 0.05  # of |J| in one step, so that no step jumps over J = 0
_FIRST_MOVE = 1e-3  # of |J|
_FIRST_STEP_FROM_ZERO = 1e-6
_COLLAPSED = 1e-4
_UNRESOLVED = 1e-5  # of the values of G that cancel in the float32 sum


class _Drops:
    """The downward jumps of G, with a row for each breakpoint and a column for each example.

    G is split into a part without them and one step function for each, which is `high` below its point
    and `low` above it. One of the two is zero, so that a value that fades away keeps its precision.
    """

    def __init__(self, rule: Rule, z: Array) -> None:
        limits = rule.limits(z)
        used = (limits.drops > 0).any(axis=1)
        points, below, above = (values[used] for values in limits)
        self.points = np.where(np.isfinite(points), points, 0.0)
        self.margins = margin(self.points)
        drop = np.maximum(below - above, 0.0)
        self.high = np.where(np.abs(above) <= np.abs(below), drop, 0.0)
        self.low = self.high - drop
        self.can_hold_zero = bool(np.any((self.points == 0) & (drop > 0)))
        self._rule, self._z = rule, z

    def values(self, x: Array) -> Array:
        values: Array = np.where(x < self.points, self.high, self.low)
        return values

    def rest(self, x: Array) -> Array:
        """G without the step functions."""
        for point, gap in zip(self.points, self.margins, strict=True):
            x = np.where(np.abs(x - point) < gap, point + gap, x)
        rest: Array = self._rule(x, self._z) - self.values(x).sum(axis=0)
        return rest

    def holding(self, multipliers: Array) -> NDArray[np.bool_]:
        """Where a field is stuck at a point."""
        return np.asarray((self.low < multipliers) & (multipliers < self.high))


class SlidingFlow(Flow):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        with np.errstate(all="ignore"):  # a force that is not finite stops the first step
            self._drops = _Drops(task.rule_at(0.0, task.start), task.examples.z)
            self._drive = self.drive(self.point, 0.0, self.rule_on(self.point, 0.0))
        self._multipliers = self._drops.values(self.fields(self.point))
        self._before = self.point, 0.0
        size, speed = self.norm(self.point), self.norm(self._drive.force)
        self._next_step = _FIRST_MOVE * size / max(speed, size) if size else _FIRST_STEP_FROM_ZERO
        self._largest, self._collapsed_at = size, math.inf
        self._change, self._caution = np.zeros(self._multipliers.size), 1.0
        self._recent_error = 0.0

    def step(self) -> None:
        if not math.isfinite(self.norm(self._drive.force)):
            raise OutOfRange(self.t)
        gamma = abs(self._drive.gamma)
        step = self._next_step = min(self._next_step, 1 / gamma if gamma else math.inf)
        end = self.tau + step
        if uses_state(self.task.model):  # t is known only up to the next stop
            end = self.landing(step)
            step = end - self.tau
        # The first step is Euler's, so that the rule's own value at a breakpoint decides on leaving J = 0.
        if self.tau and not self._choose_drive(step):
            self._next_step = step / 2
            return
        self._before = self.point, self.tau
        self.point, self.tau = self._moved(self.point, step), end
        if not self.task.model.update.spherical:
            self._watch_shrinkage()

    def resume(self, factor: float) -> None:
        self._drive = self._drive._replace(force=factor * self._drive.force)
        self._largest *= factor
        self._multipliers = np.where(self._drops.holding(self._multipliers), factor, 1.0) * self._multipliers

    def interpolate(self, tau: float) -> StudentState:
        if math.isinf(self.tau):
            halves = ", where Eg and Et are ½ by convention" if self.task.model.metric.name == "sign" else ""
            self.events.setdefault(COLLAPSE + halves, self._collapsed_at)
            return StudentState(np.zeros(self.n), fields=np.zeros(len(self.task.examples)))
        point = self._moved(self._before[0], tau - self._before[1])
        drops, x = self._drops, self.fields(point)
        above = np.full(len(x), 0.5)
        for index, stuck in enumerate(drops.holding(self._multipliers)):
            high, low = drops.high[index, stuck], drops.low[index, stuck]
            x[stuck] = drops.points[index, stuck]
            above[stuck] = (high - self._multipliers[index, stuck]) / (high - low)
        return replace(self.student_at(point), fields=x, above=above)

    def _choose_drive(self, step: float) -> bool:
        """Take the forces from the predicted middle of the step, unless they show that it is too long."""
        middle, t, unseen = self._moved(self.point, step / 2), self.t, 0.0
        if uses_state(self.task.model):
            t = self.time_at(self.tau + step / 2)
            unseen = self._change_after(middle, t, step)
        if self.task.model.rule.stateful:
            self._move_drops(self.task.rule_at(t, middle[: self.n]))
        multipliers = self._corrected_multipliers(step)
        drive = self.drive(middle, t, self._drops.rest(self.fields(middle)) + multipliers.sum(axis=0))
        change = drive.force - self._drive.force
        if drive.gamma != self._drive.gamma:
            change -= decay_of(middle, drive.gamma - self._drive.gamma)
        error = step * max(self.norm(change), unseen) / (TOLERANCE * self.norm(self.point) or math.inf)
        if not (error <= _REFUSAL and math.isfinite(unseen)):
            return False
        self._note_change((multipliers - self._multipliers).ravel())
        self._multipliers, self._drive = multipliers, drive
        self._choose_next_step(error)
        return True

    def _change_after(self, middle: Array, t: float, step: float) -> float:
        """About how much t, Q and R change the velocity in the second half of a step, as by a jump."""
        task, x, J = self.task, self.fields(middle), middle[: self.n]
        states = (t, J), (self.time_at(self.tau + step), self._moved(self.point, step)[: self.n])
        speeds = [self.speed(*state) for state in states]
        early, late = (task.rule_at(*state)(x, task.examples.z) for state in states)
        decay = abs(speeds[1] - speeds[0]) * task.model.update.gamma * length(J)
        return float(np.abs(speeds[1] * late - speeds[0] * early).mean()) + decay

    def _move_drops(self, rule: Rule) -> None:
        self._drops = _Drops(rule, self.task.examples.z)
        if self._drops.points.shape != self._multipliers.shape:
            self._multipliers = self._drops.values(self.fields(self.point))
            self._change = np.zeros(self._multipliers.size)

    def _choose_next_step(self, error: float) -> None:
        """By the error's recent peak: it oscillates with the stuck fields, and its dips are misleading."""
        self._recent_error = max(error, _ERROR_MEMORY * self._recent_error, 1e-9)
        self._next_step *= min(_MAX_GROWTH, self._recent_error**-_RESPONSIVENESS)

    def _moved(self, point: Array, span: float) -> Array:
        """The point after `span` under the latest force, with the decay exact."""
        force, decay = self._drive.force, self._drive.gamma * span
        kept = -math.expm1(-decay) / decay if decay else 1.0
        moved = math.exp(-decay) * point + kept * span * force
        moved[-1] = point[-1] + span * force[-1]
        return self.constrained(moved)

    def _corrected_multipliers(self, step: float) -> Array:
        """One projected gradient step toward the multipliers that hold the stuck fields in place.

        Its size comes from the largest eigenvalue of the overlaps of the examples whose multipliers move,
        which for k of them is N(1 + √(k/N))², by Marchenko and Pastur. The clusters' centre and the threshold
        are common to all of them, and add k(m² + `bias_eta`).
        """
        model, moving = self.task.model, np.count_nonzero(self._change)
        end = self.fields(self._moved(self.point, step))
        eigenvalue = (math.sqrt(self.n) + math.sqrt(moving)) ** 2
        eigenvalue += moving * (model.teacher.mean**2 + model.student.bias_eta)
        response = self._caution * step * (self._drive.speed or 1.0) * eigenvalue / len(end)
        wanted = self._multipliers + (self._drops.points - end) / response
        return np.asarray(np.clip(wanted, self._drops.low, self._drops.high))

    def _note_change(self, change: Array) -> None:
        """Corrections that undo each other are too large: at small N, equal inputs exceed that eigenvalue."""
        undone = inner(change, self._change) < -0.5 * length(change) * length(self._change)
        self._caution = min(self.n, 1.5 * self._caution) if undone else max(1.0, 0.95 * self._caution)
        self._change = change

    def _watch_shrinkage(self) -> None:
        """Approach J = 0 with care. Beyond its capacity the Perceptron gets there in a finite time."""
        point, (force, gamma, speed) = self.point, self._drive
        size, shrinkage = self.norm(point), -inner(point[: self.n], force[: self.n]) - point[-1] * force[-1]
        self._largest = max(self._largest, size)
        lifetime = size * size / shrinkage if shrinkage > 0 else math.inf
        self._next_step = min(self._next_step, _MAX_SHRINKAGE * lifetime)
        if self._drops.can_hold_zero and size < _COLLAPSED * self._largest:
            unresolved = _UNRESOLVED * speed * self.largest_G * self.tau / (1 + gamma * self.tau)
            if lifetime < _COLLAPSED * self.tau or size < unresolved:
                if "t" in self.task.model.rule.uses:
                    raise ComputationError(
                        f"{COLLAPSE} at t = {self.t:.3g}, and the flow cannot tell when a rule that uses t "
                        "would leave it; stop earlier, or set step"
                    )
                self._collapsed_at, self.tau = self.t, math.inf
