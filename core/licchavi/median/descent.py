"""The one iteration loop: L-BFGS scaled by Weiszfeld's step, with exact handling of kinks."""

import math
from collections import deque

import numpy as np

from licchavi.arrays import Floats
from licchavi.median.certificate import best_bound, bound_within
from licchavi.median.checks import Stopping
from licchavi.median.frame import EPSILON, lower_median
from licchavi.median.objective import Objective, Probe, norm
from licchavi.median.result import Median

_MEMORY = 8
_LINE_STEPS = 60
_STALLS = 3


def minimise(objective: Objective, start: Floats, stopping: Stopping) -> tuple[Median, Probe]:
    """Return the minimiser, and the last probe, of which it is one Weiszfeld step.

    That step is a convex combination of the voters and the centre, so the result lies in their
    hull (Conjectures 2 and 3) even when the solver is cut short.
    """
    search = _Search(objective, stopping.max_iterations)
    probe = objective.probe(start)
    worth_trying = math.inf
    while True:
        step = probe.excess / probe.total_stiffness if probe.excess else 0.0
        settled = probe.excess <= objective.noise
        close = step <= max(stopping.tol, 1e-12) * probe.farthest
        if settled or (close and probe.excess <= worth_trying):
            target = _target(objective, probe, stopping)
            if settled or 2 * step <= target:
                bound = _certified(objective, probe, target - step)
                if bound + step <= target:
                    break
                worth_trying = probe.excess * min(max(target / bound, 0.01), 0.5)
        following = None if settled else search.advance(probe)
        if following is None:
            target = _target(objective, probe, stopping)
            bound = best_bound(objective, probe, target - step)
            break
        probe = following
    value = probe.x + probe.step
    converged = settled or bound + step <= target or step <= 4 * EPSILON * norm(probe.x)
    iterations = min(objective.evaluations, stopping.max_iterations)
    return Median(value, bound + step, iterations, converged), probe


def _target(objective: Objective, probe: Probe, stopping: Stopping) -> float:
    """The error that is allowed."""
    scale = min(lower_median(probe.distances, objective.weights), objective.reach)
    return max(stopping.tol * scale, 64 * EPSILON * norm(probe.x))


def _certified(objective: Objective, probe: Probe, radius: float) -> float:
    """A proven bound if one within ``radius`` is found cheaply, or else a larger number."""
    bound = bound_within(objective, probe, radius, thorough=False)
    if bound > radius and probe.excess:
        # Voters nearer than the radius only show their curvature in a smaller ball.
        nearest = float(probe.distances[probe.stiffness.argmax()])
        if nearest < radius:
            closer = bound_within(objective, probe, nearest / 4, thorough=False)
            return closer if closer <= nearest / 4 else bound
    return bound


class _Search:
    """Finds the next iterate."""

    def __init__(self, objective: Objective, max_evaluations: int) -> None:
        self._objective = objective
        self._max_evaluations = max_evaluations
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._visited: set[int] = set()
        self._stalls = 0

    def advance(self, probe: Probe) -> Probe | None:
        """A better point, or None when the budget or floating point is exhausted."""
        if self._spent() or self._stalls >= _STALLS:
            return None
        voter = self._attractor(probe)
        if voter is not None:
            self._visited.add(voter)
            there = self._objective.probe(self._objective.means(np.array([voter]))[0])
            # Smooth steps can jam against a kink, optimal or not. From the kink itself, the
            # smallest subgradient either vanishes or leads away for good.
            sharp = there.distances[voter] < 0.1 * probe.distances[voter]
            if not there.excess or (sharp and probe.gradient @ (there.x - probe.x) < 0):
                self._history.clear()
                return there
        following = self._along(probe, self._direction(probe))
        moved = following.x - probe.x
        if norm(moved) <= 2 * EPSILON * norm(probe.x):
            self._stalls += 1
            self._history.clear()
        elif not (probe.held or following.held):
            turned = following.gradient - probe.gradient
            # Weiszfeld's step is nearer to linear than the gradient, so its secant is preferred
            # where the two roughly agree.
            drift = 1 - following.total_stiffness / probe.total_stiffness
            if abs(drift) * probe.force < 0.2 * norm(turned):
                turned += drift * probe.gradient
            bend = float(moved @ turned)
            if bend > 1e-12 * norm(moved) * probe.force:
                self._history.append((moved, turned, bend))
        return following

    def _spent(self) -> bool:
        return self._objective.evaluations >= self._max_evaluations

    def _attractor(self, probe: Probe) -> int | None:
        """An unvisited voter that, with its copies, gives much of the stiffness."""
        voter = int(probe.stiffness.argmax())
        if probe.held or voter in self._visited:
            return None
        distance = probe.distances[voter]
        copies = np.abs(probe.distances - distance) <= 1e-6 * distance
        return voter if probe.stiffness[copies].sum() > 0.3 * probe.total_stiffness else None

    def _direction(self, probe: Probe) -> Floats:
        if probe.held:
            self._history.clear()
        direction = -probe.subgradient
        amounts = []
        for moved, turned, bend in reversed(self._history):
            amounts.append(moved @ direction / bend)
            direction -= amounts[-1] * turned
        direction /= probe.total_stiffness
        for moved, turned, bend in self._history:
            direction += (amounts.pop() - turned @ direction / bend) * moved
        return direction

    def _along(self, probe: Probe, direction: Floats) -> Probe:
        """A point on the ray where the slope has flattened, found from slopes alone."""
        length = norm(direction)
        initial = float(probe.subgradient @ direction)
        best, low, low_slope, high, high_slope = probe, 0.0, initial, math.inf, math.inf
        # The minimiser is no farther than the farthest voter, unless the centre draws it away.
        t = min(1.0, 4 * probe.farthest / length) if self._history else 1.0
        for attempt in range(_LINE_STEPS):
            if self._spent():
                break
            trial = self._objective.probe(probe.x + t * direction)
            slope = float(trial.gradient @ direction)
            if not trial.excess or 0.7 * initial <= slope <= -0.3 * initial:
                return trial
            if slope < 0:
                best, low, low_slope = trial, t, slope
            else:
                high, high_slope = t, slope
            if high == math.inf:
                t *= 1 / max(1 - slope / initial, 0.1)
                continue
            if self._attractor(trial) is not None:
                return trial
            if (high - low) * length <= EPSILON * norm(trial.x):
                break
            share = low_slope / (low_slope - high_slope) if attempt % 2 == 0 else 0.5
            t = low + (high - low) * (min(max(share, 0.1), 0.9) if low else min(share, 0.25))
        return best
