"""The student in a kernel: from one block's fields to its output, and back to the forces."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import LANES, Array, Indices, Model, backward, forward, inlined, rule_over


class Layer(NamedTuple):
    """Of units that stay multiples of each other, only the first is followed. It counts for them all."""

    rule: int
    activation: int
    """Addresses. The second is 0 without a hidden layer."""
    head_eta: float
    a: Array  # [unit]
    squares: Array  # [unit]: the sum of the squared factors of its multiples
    weight: Array  # [unit]: a × squares
    x: Array  # [unit, lane]
    g: Array
    slope: Array
    output: Array  # [lane]
    G: Array
    forces: Array  # [force, lane]: on each J_i, and then on each output weight if those are trained


def layer_of(model: Model, units: Indices) -> Layer:
    """For these distinct units."""
    student, (x, g, slope) = model.student, np.zeros((3, len(units), LANES))
    forces = np.zeros((len(units) * (1 + bool(student.head_eta)), LANES))
    firsts, factors = model.symmetry.multiples
    a, squares = student.start.a[units], np.bincount(firsts, factors**2)[units].astype(float)
    if student.activation is None:  # the field is the output, and G is the force
        activation, output, G = 0, x[0], forces[0]
    else:
        activation, (output, G) = student.activation.vector_address, np.zeros((2, LANES))
    rule = model.rule.vector_address
    return Layer(rule, activation, student.head_eta, a, squares, a * squares, x, g, slope, output, G, forces)


@inlined
def find_output(layer: Layer) -> None:
    if layer.activation:
        forward(layer.activation, layer.x, layer.weight, layer.g, layer.slope, layer.output)


@inlined
def find_forces(layer: Layer, z: Array, state: Array) -> None:
    """After `find_output`."""
    rule_over(layer.rule, layer.output, z, layer.G, state)
    if layer.activation:
        units = len(layer.a)
        backward(layer.a, layer.G, layer.slope, layer.forces)
        for i in range(len(layer.forces) - units):
            for lane in range(LANES):
                layer.forces[units + i, lane] = layer.G[lane] * layer.g[i, lane]


@inlined
def move_heads(layer: Layer, alpha: float, means: Array) -> None:
    """`means` are those of the kicks, for each force."""
    units = len(layer.a)
    for i in range(len(layer.forces) - units):
        layer.a[i] += layer.head_eta * alpha * means[units + i]
        layer.weight[i] = layer.a[i] * layer.squares[i]
