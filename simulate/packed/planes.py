"""One packed input with a float64 vector.

The vector is kept in 32 planes. Plane b holds the components that bit b of each word stands for, so the inner
loops run along both arrays, and the compiler vectorises them.
"""

import numpy as np

from dynrep.theory import Array, aligned, subroutine

from .bits import BLOCK, BLOCK_WORDS, WORD_BITS, Bits, padded


def to_planes(vector: Array) -> Array:
    whole = np.pad(vector, (0, padded(len(vector)) - len(vector)))
    planes: Array = aligned(whole.shape, np.float64)
    planes[:] = whole.reshape(-1, WORD_BITS, BLOCK_WORDS).swapaxes(0, 1).ravel()
    return planes


def from_planes(planes: Array, n: int) -> Array:
    return planes.reshape(WORD_BITS, -1, BLOCK_WORDS).swapaxes(0, 1).flatten()[:n]


@subroutine
def dot_input(words: Bits, planes: Array) -> float:
    total, width = 0.0, len(words)
    for bit in range(WORD_BITS):
        plane, mask = planes[bit * width : (bit + 1) * width], np.uint32(1 << bit)
        for word in range(width):
            total += -plane[word] if words[word] & mask else plane[word]
    return total


@subroutine
def add_input(words: Bits, factor: float, n: int, planes: Array) -> None:
    """Add factor × the input, and keep the padding beyond n at zero."""
    width = len(words)
    in_last_block = n - (width // BLOCK_WORDS - 1) * BLOCK
    for bit in range(WORD_BITS):
        plane, mask = planes[bit * width : (bit + 1) * width], np.uint32(1 << bit)
        for word in range(width):
            plane[word] += -factor if words[word] & mask else factor
        for word in range(max(0, in_last_block - bit * BLOCK_WORDS), BLOCK_WORDS):
            plane[width - BLOCK_WORDS + word] = 0.0
