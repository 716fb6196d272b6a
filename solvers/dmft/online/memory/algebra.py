"""Linear algebra on the small matrices of overlaps, in kernels."""

import numpy as np

from dynrep.theory import Array, Indices, subroutine

ROUNDING = 1e-9
"""Each step counts this share of a sum's variance as new, independent noise, which stands for the rounding of
its float32 row. The regression then stays clear of directions in which that noise would grow."""


@subroutine
def product(left: Array, a: int, right: Array, b: int, start: int, stop: int) -> float:
    """Of row a and row b, over some columns."""
    total = 0.0
    for column in range(np.uint64(start), np.uint64(stop)):
        total += left[a, column] * right[b, column]
    return total


@subroutine
def sum_levels(gram: Array, total: Array) -> None:
    for a in range(len(total)):
        for b in range(len(total)):
            total[a, b] = gram[0, a, b]
        for level in range(1, len(gram)):
            for b in range(len(total)):
                total[a, b] += gram[level, a, b]


@subroutine
def append_vectors(
    gram: Array, first: int, combination: Array, offset: int, fresh: Array, scale: float
) -> None:
    """From `first` on: combinations of the earlier vectors, plus new parts of covariance scale × fresh."""
    width = gram.shape[1]
    for i in range(len(fresh)):
        for a in range(len(gram)):
            if a < first or a >= width:
                overlap = 0.0
                for b in range(first):
                    overlap += gram[a, b] * combination[i, offset + b]
                gram[a, first + i] = overlap
        for a in range(first):
            gram[first + i, a] = gram[a, first + i]
        for j in range(i + 1):
            overlap = scale * fresh[i, j]
            for b in range(first):
                overlap += gram[first + j, b] * combination[i, offset + b]
            gram[first + i, first + j] = gram[first + j, first + i] = overlap


@subroutine
def add_multiple(gram: Array, target: int, source: int, factor: float) -> None:
    """Add a multiple of one vector to another."""
    for b in range(gram.shape[1] if factor else 0):
        gram[target, b] += factor * gram[source, b]
    for b in range(len(gram) if factor else 0):
        gram[b, target] += factor * gram[b, source]


@subroutine
def absorb(
    gram: Array, start: int, stop: int, source: int, keep: Array, take: Array, unit_of: Indices
) -> None:
    """Vector a, from `start` to `stop`, becomes keep[a] × itself + take[a] × vector source + unit_of[a]."""
    for a in range(start, stop):
        other = source + unit_of[a]
        for b in range(gram.shape[1]):
            gram[a, b] = keep[a] * gram[a, b] + take[a] * gram[other, b]
    for b in range(len(gram)):
        for a in range(start, stop):
            gram[b, a] = keep[a] * gram[b, a] + take[a] * gram[b, source + unit_of[a]]


@subroutine
def factorise(matrix: Array, size: int, factor: Array) -> None:
    """Cholesky's factor, from the lower triangle. A pivot lost in rounding gives a column of zeros.

    Sampling may leave the matrix slightly indefinite. No row then exceeds its diagonal entry.
    """
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b] - product(factor, a, factor, b, 0, b)
            if a == b:
                factor[a, a] = np.sqrt(rest) if rest > ROUNDING * matrix[a, a] / 2 else 0.0
                if rest < 0 and rest < matrix[a, a]:
                    shrink = np.sqrt(max(matrix[a, a], 0.0) / (matrix[a, a] - rest))
                    for column in range(a):
                        factor[a, column] *= shrink
            else:
                factor[a, b] = rest / factor[b, b] if factor[b, b] else 0.0


@subroutine
def solve(factor: Array, size: int, vectors: Array, row: int, first: int) -> None:
    """Apply the inverse of factor·factorᵀ to `size` entries of one row of `vectors`, in place."""
    for a in range(size):
        rest = vectors[row, first + a]
        for b in range(a):
            rest -= factor[a, b] * vectors[row, first + b]
        vectors[row, first + a] = rest / factor[a, a] if factor[a, a] else 0.0
    for a in range(size - 1, -1, -1):
        solved = vectors[row, first + a] / factor[a, a] if factor[a, a] else 0.0
        vectors[row, first + a] = solved
        for b in range(a):
            vectors[row, first + b] -= factor[a, b] * solved


@subroutine
def raise_to(covariance: Array, share: float, least: Array, factor: Array) -> None:
    """Make a small covariance at least a share of another, in every direction. Both are lower triangles."""
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] -= share * least[i, j]
    factorise(covariance, len(covariance), factor)
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] = share * least[i, j] + product(factor, i, factor, j, 0, j + 1)


@subroutine
def clear(matrix: Array) -> None:
    for a in range(len(matrix)):
        for b in range(matrix.shape[1]):
            matrix[a, b] = 0.0
