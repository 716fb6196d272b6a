"""The functions of the typed language and of generated code. A new function is one row of `FUNCTIONS`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Shape = Literal["monotone", "valley", "step", "sine", "cosine", "tangent", "log", "log1p", "root", "branch"]
"""What `intervals` needs to know to bound a function. A valley is even, and monotone on each side of 0."""


@dataclass(frozen=True)
class Code:
    """A function that generated code calls by name."""

    path: str
    """Where it is found, for arrays. Numba takes the same name from `callbacks`, or else from `math`."""
    shape: Shape


@dataclass(frozen=True)
class Function:
    parameters: str
    """As in a Python `def`. With `*more`, the function of two arguments is folded over further ones."""
    definition: str | None = None
    """In the typed language. Without one, `symbolic.reading` builds it, by default with SymPy's."""
    code: Code | None = None
    aliases: str = ""


FUNCTIONS = {
    # Steps and branches
    "sgn": Function("a", code=Code("numpy.sign", "step"), aliases="sign"),
    "theta": Function("a", code=Code(f"{__name__}.theta", "step"), aliases="θ step"),
    "heaviside": Function("a, values=1", "theta(a) + (values - 1)*(a == 0)"),
    "abs": Function("a", aliases="absolute fabs"),
    "where": Function("condition, a, b", code=Code("numpy.where", "branch")),
    "max": Function("a, b, *more", aliases="maximum fmax clamp_min"),
    "min": Function("a, b, *more", aliases="minimum fmin clamp_max"),
    "clip": Function("a, min=None, max=None", aliases="clamp"),
    "relu": Function("a", "max(0, a)"),
    "leaky_relu": Function("a, negative_slope=0.01", "a if a > 0 else negative_slope*a"),
    "elu": Function("a, alpha=1", "a if a > 0 else alpha*expm1(a)"),
    "hardtanh": Function("a, min_val=-1, max_val=1", "clip(a, min_val, max_val)", aliases="hard_tanh"),
    "floor": Function("a", code=Code("numpy.floor", "step")),
    "ceil": Function("a", "-floor(-a)"),
    "mod": Function("a, b", "a % b", aliases="remainder"),
    # Powers and logarithms
    "sqrt": Function("a", code=Code("numpy.sqrt", "root")),
    "rsqrt": Function("a", "1/sqrt(a)"),
    "square": Function("a", "a**2"),
    "pow": Function("a, b", "a**b", aliases="power"),
    "hypot": Function("a, b", "sqrt(a**2 + b**2)"),
    "exp": Function("a", code=Code("numpy.exp", "monotone")),
    "exp2": Function("a", "2**a"),
    "expm1": Function("a", "exp(a) - 1", Code("numpy.expm1", "monotone")),
    "exprel": Function("a", "expm1(a)/a", Code("scipy.special.exprel", "monotone")),
    "log": Function("a, base=e", code=Code("numpy.log", "log"), aliases="ln"),
    "log2": Function("a", "log(a, 2)"),
    "log10": Function("a", "log(a, 10)"),
    "log1p": Function("a", "log(1 + a)", Code("numpy.log1p", "log1p")),
    "logaddexp": Function("a, b", "log(exp(a) + exp(b))"),
    # Sigmoids
    "sigmoid": Function("a", "1/(1 + exp(-a))", aliases="expit"),
    "logsigmoid": Function("a", "-softplus(-a)", aliases="log_sigmoid log_expit"),
    "logit": Function("a", "log(a/(1 - a))"),
    "softplus": Function("a, beta=1", "log(1 + exp(beta*a))/beta"),
    "softsign": Function("a", "a/(1 + abs(a))", aliases="soft_sign"),
    "silu": Function("a", "a*sigmoid(a)", aliases="swish"),
    "mish": Function("a", "a*tanh(softplus(a))"),
    # The normal distribution
    "erf": Function("a", code=Code("scipy.special.erf", "monotone")),
    "erfc": Function("a", code=Code("scipy.special.erfc", "monotone")),
    "erfcx": Function("a", "exp(a**2)*erfc(a)", Code("scipy.special.erfcx", "monotone")),
    "ndtr": Function("a", "erfc(-a/sqrt(2))/2", aliases="norm.cdf"),
    "log_ndtr": Function("a", "log(ndtr(a))", aliases="norm.logcdf"),
    "normal_pdf": Function("a", "exp(-a**2/2)/sqrt(2*pi)", aliases="norm.pdf"),
    "gelu": Function("a", "a*ndtr(a)"),
    "gelu_tanh": Function("a", "a*(1 + tanh(sqrt(2/pi)*(a + 0.044715*a**3)))/2", aliases="jax.nn.gelu"),
    # Circular and hyperbolic
    "sin": Function("a", code=Code("numpy.sin", "sine")),
    "cos": Function("a", code=Code("numpy.cos", "cosine")),
    "atan": Function("a", code=Code("numpy.arctan", "monotone"), aliases="arctan"),
    "sinh": Function("a", code=Code("numpy.sinh", "monotone")),
    "cosh": Function("a", code=Code("numpy.cosh", "valley")),
    "tanh": Function("a", code=Code("numpy.tanh", "monotone")),
    "asinh": Function("a", code=Code("numpy.arcsinh", "monotone"), aliases="arcsinh"),
    # Tensor code
    "float": Function("a", "a", aliases="double tensor"),
    "zeros_like": Function("a", "0"),
    "ones_like": Function("a", "1"),
}

GENERATED = {name: row.code for name, row in FUNCTIONS.items() if row.code} | {
    "tan": Code("numpy.tan", "tangent"),  # SymPy's own rewriting can bring in these two
    "acos": Code("numpy.arccos", "monotone"),
    "maximum": Code("numpy.maximum", "monotone"),  # of exponents
}
"""The functions that generated code may call."""

SPELLINGS = {alias: name for name, row in FUNCTIONS.items() for alias in [name, *row.aliases.split()]}

LIBRARIES = {
    "np",
    "numpy",
    "math",
    "torch",
    "F",
    "nn",
    "scipy",
    "special",
    "stats",
    "norm",
    "jax",
    "jnp",
    "lax",
}
"""What a pasted name may start with, as in `np.exp` or `torch.nn.functional.softplus`."""


def define(source: str, vocabulary: dict[str, Any]) -> Callable[..., Any]:
    """The function `formula` of generated source, with `vocabulary` for exp, theta and the rest."""
    namespace: dict[str, Any] = {"__name__": __name__, "pi": np.pi, "inf": np.inf} | vocabulary
    exec(source, namespace)
    function: Callable[..., Any] = namespace["formula"]
    function.__qualname__ = f"formula_{hashlib.sha256(source.encode()).hexdigest()[:32]}"
    return function


def theta(x: Any) -> Any:
    return np.heaviside(x, 1.0)
