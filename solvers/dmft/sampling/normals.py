"""Normal deviates from Sobol points held as integers: one look-up each."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from dynrep.theory import BITS, Bits

NORMAL_BITS = 14


def normal_index(bits: Bits) -> NDArray[np.uint16]:
    """The points' places in `normal_table`."""
    return (bits >> (BITS - NORMAL_BITS)).astype(np.uint16)


@cache
def normal_table(bits: int = NORMAL_BITS) -> NDArray[np.float32]:
    """The means of the standard normal over equally likely cells, scaled to unit variance."""
    edges = ndtri(np.linspace(0, 1, (1 << bits) + 1))
    means = -np.diff(np.exp(-(edges**2) / 2))
    return np.asarray(means / means.std(), np.float32)
