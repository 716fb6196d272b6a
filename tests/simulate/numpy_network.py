"""A network written out in NumPy, with its own derivatives, that repeats a recorded run."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erf

from dynrep.theory import Scenario

ACTIVATIONS = {
    None: (lambda x: x, np.ones_like),
    "erf": (lambda x: erf(x / np.sqrt(2)), lambda x: np.sqrt(2 / np.pi) * np.exp(-x * x / 2)),
    "tanh": (np.tanh, lambda x: 1 / np.cosh(x) ** 2),
    "relu": (lambda x: np.maximum(x, 0), lambda x: 1.0 * (x >= 0)),
    "min(1, max(-1, x))": (lambda x: x.clip(-1, 1), lambda x: 1.0 * (np.abs(x) < 1)),
}
RULES = {
    "square": lambda x, z: z - x,
    "logistic": lambda x, z: np.sign(z) / (1 + np.exp(x * np.sign(z))),
    "hinge": lambda x, z: np.sign(z) * (x * np.sign(z) < 1),
    "perceptron": lambda x, z: np.sign(z) * (x * z <= 0),
}
STEEP = "(k + 0.01)^-1.5"  # spans a factor of 1000
OUTER = {"head_eta": 0.7, "bias_eta": 0.4, "b0": 0.2}
EVERYTHING = OUTER | {"momentum": 0.6, "gamma": 0.2, "spherical": True, "spectrum": "exp(-3*k)"}
ROUNDING = 2e-5  # of float32 updates, as in test_online
FLOAT32 = 2e-6  # batch mode takes its products in float32
FLOW_ERROR = 3e-3


def weights_of(run):
    """[time, K, N + 2]: J, b and a."""
    J = run.J.reshape(len(run.t), -1, run.J.shape[-1])
    return np.dstack([J, run.b.reshape(J.shape[:2]), run.a.reshape(J.shape[:2])])


def distance(run, expected):
    return (
        np.linalg.norm(weights_of(run) - expected, axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
    ).max()


def functions_of(scenario):
    return ACTIVATIONS[scenario.activation if scenario.hidden else None]


def output(scenario, weights, inputs):
    return weights[:, -1] @ functions_of(scenario)[0](weights[:, :-2] @ inputs.T + weights[:, -2:-1])


def force(run, weights, rows, divisor):
    scenario, inputs = run.scenario, run.inputs[rows].astype(float)
    (g, slope), J, b, a = functions_of(scenario), weights[:, :-2], weights[:, -2:-1], weights[:, -1:]
    x = J @ inputs.T + b
    G = RULES[scenario.rule]((a * g(x)).sum(axis=0), run.z[rows]) / divisor
    back = G * a * slope(x)
    on_outer = scenario.bias_eta * back.sum(axis=1), scenario.head_eta * g(x) @ G
    return np.column_stack([back @ inputs - scenario.gamma * J, *on_outer])


def batches_of(run, steps):
    """The rows of each update, and what their sum is divided by."""
    scenario, count = run.scenario, len(run.z)
    if scenario.mode == "online":
        return run.order.reshape(-1, scenario.batch_size), scenario.batch_size
    rows = map(np.flatnonzero, run.batches) if scenario.batch_share < 1 else [np.arange(count)] * steps
    return rows, scenario.batch_share * count


def numpy_loop(run, step=None):
    """From the run's first output time, which is 0."""
    scenario, path, velocity = run.scenario, [weights_of(run)[0]], 0
    step = step or scenario.step or 1 / run.J.shape[-1]
    radii = np.linalg.norm(path[0][:, :-2], axis=1, keepdims=True)
    batches, divisor = batches_of(run, round(run.t[-1] / step))
    for rows in batches:
        velocity = scenario.momentum * velocity + force(run, path[-1], rows, divisor)
        weights = path[-1] + step * scenario.eta * velocity
        if scenario.spherical:
            weights[:, :-2] *= radii / np.linalg.norm(weights[:, :-2], axis=1, keepdims=True)
        path.append(weights)
    return np.array(path)[[round(t / step) for t in run.t]]


def exact_flow(run):
    start = weights_of(run)[0]

    def velocity(t, flat):
        weights = flat.reshape(start.shape)
        pull, J = force(run, weights, slice(None), len(run.z)), weights[:, :-2]
        if run.scenario.spherical:
            pull[:, :-2] -= (
                J * np.sum(pull[:, :-2] * J, axis=1, keepdims=True) / np.sum(J * J, 1, keepdims=True)
            )
        return run.scenario.eta / (1 - run.scenario.momentum) * pull.ravel()

    solution = solve_ivp(velocity, run.t[[0, -1]], start.ravel(), t_eval=run.t, rtol=1e-7, atol=1e-9)
    return solution.y.T.reshape(-1, *start.shape)


def network(hidden, activation="erf", rule="square", **settings):
    layer = {"hidden": hidden, "activation": activation} if hidden else {}
    return Scenario(rule=rule, **{"alpha": 1.5, "eta": 0.5} | layer | settings)
