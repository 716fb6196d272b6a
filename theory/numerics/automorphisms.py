"""The symmetries of a graph with coloured vertices and edges, as a few permutations that generate them.

This is the usual search by individualisation and refinement (McKay, Practical graph isomorphism, 1981).
It is written here because a caller must be able to veto a permutation, which no library allows.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Indices

Colours = NDArray[np.uint64]
"""Hashes. Vertices that a symmetry exchanges have the same one."""

_BUDGET = 2000
"""Branches that one graph may try. Vetoes can make the search exponential; it then finds a subgroup."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Graph:
    def __init__(self, edges: Array, allowed: Callable[[Indices], bool], judged: int) -> None:
        """`edges` [vertex, vertex] is equal where the colours are, and its diagonal colours the vertices.

        `allowed` may veto a permutation, by the images of the first `judged` vertices.
        """
        self._edges = _mixed(_mixed(np.ascontiguousarray(edges + 0.0).view(np.uint64)))
        self._allowed, self._judged, self._budget = allowed, judged, _BUDGET

    def colours(self, marked: Sequence[int]) -> Colours:
        """The colours, once each of these vertices has one of its own."""
        colours = self._edges.diagonal().copy()
        colours[list(marked)] += np.arange(1, len(marked) + 1, dtype=np.uint64)
        return self._refined(colours)

    def generators(self, colours: Colours) -> list[Indices]:
        """Of the symmetries that keep these colours."""
        if (vertex := _first_shared(colours)) == len(colours):
            return []
        fixed = self._marked(colours, vertex)
        found = self.generators(fixed)
        orbit = orbits(found, len(colours))
        for image in np.flatnonzero(colours == colours[vertex]):
            if orbit[image] != orbit[vertex]:
                permutation = self.mapping(fixed, self._marked(colours, image))
                if permutation is not None:
                    found.append(permutation)
                    orbit = orbits(found, len(colours), orbit)
        return found

    def mapping(self, source: Colours, target: Colours) -> Indices | None:
        """A symmetry that takes the first colouring to the second, if there is one."""
        guess = np.empty(len(source), np.intp)
        guess[source.argsort(kind="stable")] = target.argsort(kind="stable")
        if (target[guess] != source).any():
            return None
        vertex = _first_shared(source)
        if (self._edges[guess][:, guess] == self._edges).all():
            if self._allowed(guess):
                return guess
            if vertex >= self._judged:
                return None
        if vertex == len(source) or self._budget <= 0:
            return None
        fixed = self._marked(source, vertex)
        for image in np.flatnonzero(target == source[vertex]):
            self._budget -= 1
            if self._budget >= 0 and (found := self.mapping(fixed, self._marked(target, image))) is not None:
                return found
        return None

    def _marked(self, colours: Colours, vertex: int | np.intp) -> Colours:
        return self._refined(colours + (np.arange(len(colours)) == vertex))

    def _refined(self, colours: Colours) -> Colours:
        """Each colour takes in those of its neighbours, until that tells no more vertices apart."""
        before = 0
        while before < (count := len(set(colours.tolist()))) < len(colours):
            colours, before = _mixed(colours + self._edges @ _mixed(colours)), count
        return colours


def orbits(permutations: Sequence[Indices], size: int, known: Indices | None = None) -> Indices:
    """For each point, the least one that the permutations can take it to. `known` is a first bound."""
    least = np.arange(size) if known is None else known
    while True:
        before = least
        for permutation in permutations:
            least = np.minimum(least, least[permutation])
        least = least[least]
        if (least == before).all():
            return least


def _first_shared(colours: Colours) -> int:
    """The first vertex whose colour another has too, or else their number."""
    shared = (colours == colours[:, None]).sum(axis=1) > 1
    return int(shared.argmax()) if shared.any() else len(colours)


def _mixed(words: Colours) -> Colours:
    words = (words ^ (words >> np.uint64(32))) * _MULTIPLIER + _MULTIPLIER
    return words ^ (words >> np.uint64(29))
