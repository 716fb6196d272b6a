"""Images of each example under the teacher's symmetries, for learning that starts near a symmetric state.

Such a state is often a saddle. Sampling noise would push the run off it early, as a finite N does. With the
images in the sample, the noise in the symmetry's breaking is as small as the breaking itself.
"""

import numpy as np

from dynrep.theory import Array, Model

Image = tuple[Array, int]
"""The matrix that acts on y, and the factor on z. An image is as likely as its original."""

_SMALL_COSINE = 0.05
"""A start further than this from a symmetric one is far outside the noise in R, which is under 0.005."""

_MOST_IMAGES = 16


def images_of(model: Model) -> list[Image]:
    """The first is the example itself."""
    same, student = np.eye(model.teacher.fields), model.student
    if student.activation is not None:
        return [(matrix, 1) for matrix in _group(model)]
    if model.symmetric_in_R and _nearly_keeps(model, -same) and not model.stays_orthogonal:
        if model.teacher.even:
            return [(same, 1), (-same, 1)]
        if model.teacher.odd and student.has_symmetry(1, -1):
            return [(same, 1), (-same, -1)]
    return [(same, 1)]


def _nearly_keeps(model: Model, matrix: Array) -> bool:
    """Whether this map of y leaves the start almost as it is."""
    R, Q = model.student.R0, model.student.Q0
    return bool(np.square((R @ matrix - R) / 2).sum() <= _SMALL_COSINE**2 * Q.trace())


def _group(model: Model) -> list[Array]:
    """A few symmetries that keep z, nearly keep the start, and leave the fewest directions of y fixed."""
    same = np.eye(model.teacher.fields)
    flips = 1 - 2 * same
    pairs = flips * np.roll(flips, 1, axis=0)
    group = [same]
    for matrix in -same, *map(np.diag, (*flips, *pairs)), np.roll(same, 1, axis=0):
        if not _nearly_keeps(model, matrix):
            continue
        larger = _closure(group, matrix)
        narrower = np.trace(np.mean(larger, axis=0)) < np.trace(np.mean(group, axis=0)) - 0.5
        if (
            narrower
            and len(larger) <= _MOST_IMAGES
            and model.teacher.has_symmetry(matrix, 1, model.sign_only)
        ):
            group = larger
    return group


def _closure(group: list[Array], matrix: Array) -> list[Array]:
    """All their products, or else more than may be used."""
    found, known = list(group), {(each + 0.0).tobytes() for each in group}
    for element in found:
        for product in (element @ factor + 0.0 for factor in (*group, matrix)):
            if product.tobytes() not in known and len(found) <= _MOST_IMAGES:
                known.add(product.tobytes())
                found.append(product)
    return found
