"""The symmetries of a start, which learning keeps for ever at N = ∞."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations, product

import numpy as np

from ..numerics.arrays import Array
from .students.base import Student
from .teachers.base import Teacher


@lru_cache(16)
def kept_symmetries(teacher: Teacher, student: Student) -> list[tuple[Array, int]]:
    """Each map (R, b) → (matrix·R, sign·b) that leaves both the dynamics and the start as they are."""
    start, found = student.R0[0], []
    for x_sign, z_sign in product((1,) if student.start.b.any() else (1, -1), (1, -1)):
        for matrix in _signed_permutations(teacher.fields):
            on_R = x_sign * matrix
            if (
                np.array_equal(on_R @ start, start)
                # A map that reverses R holds it at 0, so a rule that uses R matters only there.
                and student.has_symmetry(x_sign, z_sign, orthogonal=bool(on_R[0, 0] < 0))
                and teacher.has_symmetry(matrix, z_sign, student.rule.sign_only)
            ):
                found.append((on_R, x_sign))
    return found


def _signed_permutations(size: int) -> Iterator[Array]:
    for rows, signs in product(permutations(np.eye(size)), product((1, -1), repeat=size)):
        yield np.array(rows) * signs
