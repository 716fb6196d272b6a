"""From the units' fields to the output, and from the force on the output back to the units."""

import numpy as np

from dynrep.theory import Array, Model, backward, fast_kernel, forward


class Layer:
    """Without a hidden layer, the one field is the output. What it returns lasts until the next call."""

    def __init__(self, model: Model, mass: Array) -> None:
        self._activation, self._mass = model.student.activation, mass
        units = model.student.units if self._activation else 0
        self.g, self.slope, self._forces = np.empty((3, units, len(mass)))
        self._output = np.empty(len(mass))

    def output(self, x: Array, a: Array) -> Array:
        if self._activation is None:
            return np.asarray(x[0])
        _forward(self._activation.vector_address, x, a, self.g, self.slope, self._output)
        return self._output

    def forces(self, G: Array, a: Array) -> tuple[Array, Array]:
        """G_i as [unit, example], and E[G g(x_i)], at the fields of the last `output`."""
        if self._activation is None:
            return G[None], np.zeros(1)
        return self._forces, _backward(a, G, self.g, self.slope, self._mass, self._forces)


@fast_kernel
def _forward(activation: int, x: Array, a: Array, g: Array, slope: Array, output: Array) -> None:
    forward(activation, x, a, g, slope, output)


@fast_kernel
def _backward(a: Array, G: Array, g: Array, slope: Array, mass: Array, forces: Array) -> Array:
    backward(a, G, slope, forces)
    heads = np.empty(len(a))
    for unit in range(len(a)):
        total = 0.0
        for i in range(len(G)):
            total += mass[i] * G[i] * g[unit, i]
        heads[unit] = total / len(G)
    return heads
