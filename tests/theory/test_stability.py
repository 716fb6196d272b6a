"""A formula that is finite in mathematics is finite, and accurate, in the generated code."""

import mpmath as mp
import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

from dynrep.theory import InputError, Scenario, compile_model, derive
from dynrep.theory.compiler.callbacks import scalar_callback
from dynrep.theory.symbolic.printing import as_formula
from dynrep.theory.symbolic.reading import read_rule, x, z
from dynrep.theory.symbolic.stability.code import code_of

CROSS_ENTROPY = "-(z>0)*log(sigmoid(x))-(1-(z>0))*log(1-sigmoid(x))"
PROBIT = "-log(erfc(-x*sign(z)/sqrt(2))/2)"
FOCAL = "-(1-sigmoid(x*sign(z)))**{}*log(sigmoid(x*sign(z)))"

FIELDS = np.outer([1, -1], [1e-9, 1e-3, 0.12, 0.13, 0.7, 3, 8.29, 19, 40, 300, 750, 1000]).ravel()
FAR = np.outer([1, -1], [1e4, 1e8, 1e15, 1e50]).ravel()
LABELS = (0.6, -0.9)
DIGITS = 1000  # 1 - tanh(1000) cancels 870 of them

NAMES = vars(mp) | {
    "sigmoid": lambda a: 1 / (1 + mp.exp(-a)),
    "softplus": lambda a: mp.log(1 + mp.exp(a)),
    "ndtr": mp.ncdf,
}


def rule_of(text=None, **settings):
    return compile_model(Scenario(rule=text, alpha=1, **settings)).rule


def exact(text, fields, label, gradient=False):
    """By Python and mpmath, which share nothing with the code under test."""

    def value(field):
        return eval(text, NAMES | {"x": field, "z": mp.mpf(label)})

    with mp.workdps(DIGITS):
        h = mp.mpf("1e-30")
        return np.array(
            [
                float((value(a - h) - value(a + h)) / (2 * h) if gradient else value(a))
                for a in map(mp.mpf, fields)
            ]
        )


def assert_accurate(got, expected, fields):
    """Relative to the value, but for roots near x = 0. Rounding x·z alone changes exp(700) by 1e-13."""
    floor = np.where(np.abs(fields) < 1, 1e-14, 1e-290)
    assert np.all(np.isclose(got, expected, rtol=1e-11, atol=floor)), np.c_[fields, got, expected]


def everywhere(rule, fields, label):
    """G by NumPy and by Numba."""
    return rule(fields, label), np.array(
        [scalar_callback(rule.formula.native_source).ctypes(a, label, 0, 0, 0) for a in fields]
    )


def within_reach(text):
    """1 - erf(40) cancels 700 digits."""
    return FIELDS[np.abs(FIELDS) <= (40 if "erf(" in text or "ndtr" in text else np.inf)]


@pytest.mark.parametrize(
    "loss",
    [
        CROSS_ENTROPY,
        PROBIT,
        FOCAL.format(2),
        FOCAL.format(0.5),
        "-(z>0)*log(ndtr(x))-(z<=0)*log(1-ndtr(x))",
        "-sigmoid(z)*log(sigmoid(x))-(1-sigmoid(z))*log(1-sigmoid(x))",
        "log(cosh(x-z))",
        "log(exp(x)+exp(z)+exp(-2*x))",
        "softplus(1-x*z)**2",
        "x/(1-exp(-x))",
        "(sigmoid(x)-(z>0))**2",
    ],
)
def test_losses_and_their_gradients_match_mpmath(loss):
    rule, fields = rule_of(loss=loss), within_reach(loss)
    for label in LABELS:
        assert_accurate(rule.loss(fields, label), exact(loss, fields, label), fields)
        expected = exact(loss, fields, label, gradient=True)
        for values in everywhere(rule, fields, label):
            assert_accurate(values, expected, fields)
        assert np.isfinite([*everywhere(rule, FAR, label), rule.loss(FAR, label)]).all()


@pytest.mark.parametrize(
    "text",
    [
        "1-tanh(x)**2",
        "x*z/(1-exp(-x*z))",
        "tanh(z-x)/(z-x)",
        "z*(1-cos(x))/x**2",
        "1/tanh(x)-1/x",
        "x*log(abs(x))",
        "exp(x)/(1+exp(x))**2",
        "sigmoid(x)/sigmoid(x-z)",
        "exp(-x**2/2)/(1-erf(x/sqrt(2)))",
        "log(1-erf(x))",
        "log(1+exp(x))-x",
        "x*tanh(softplus(x))",
        "sign(z)*(x*z<0)*exp(x)/(1+exp(x))",
    ],
)
def test_rules_match_mpmath(text):
    rule, fields = rule_of(text), within_reach(text)
    for label in LABELS:
        expected = exact(text, fields, label)
        for values in everywhere(rule, fields, label):
            assert_accurate(values, expected, fields)
        assert np.isfinite(everywhere(rule, np.array([*FAR, 0, label]), label)).all()


def test_the_tails_hold_far_beyond_any_reference():
    far = FAR[FAR > 0]
    for values in everywhere(rule_of(loss=PROBIT), -far, 1.0):
        np.testing.assert_allclose(values, far + 1 / far, rtol=1e-14)  # Mills' ratio; next comes 2/x³
    assert rule_of(loss=PROBIT)(-8.29, 1.0) == pytest.approx(8.407, abs=5e-4)
    np.testing.assert_allclose(
        rule_of(loss=PROBIT).loss(-far, 1.0), -scipy.special.log_ndtr(-far), rtol=1e-14
    )
    for power in (2, 0.5):
        focal = rule_of(loss=FOCAL.format(power))
        np.testing.assert_allclose(
            [*everywhere(focal, -far, 1.0), focal.loss(-far, 1.0) / far], 1, rtol=1e-14
        )


@pytest.mark.parametrize(
    "loss",
    [
        CROSS_ENTROPY,
        "max(x,0)-x*(z>0)+log(1+exp(-abs(x)))",
        "np.log(1+np.exp(-x*np.sign(z)))",
        "torch.log1p(torch.exp(-x*torch.sign(z)))",
        "np.logaddexp(0, x) - x*(z > 0)",
        "-F.logsigmoid(x*z/math.fabs(z))",
    ],
)
def test_every_spelling_of_cross_entropy_is_the_logistic_rule(loss):
    typed, named, fields = rule_of(loss=loss), rule_of("logistic"), np.array([0, *FIELDS, *FAR])
    for label in LABELS:
        for values in everywhere(typed, fields, label):
            assert_accurate(values, named(fields, label), fields)
    assert (typed.odd, typed.sign_only, typed.monotone, typed.jumps) == (True, True, True, False)


@pytest.mark.parametrize("loss", [CROSS_ENTROPY, PROBIT, FOCAL.format(0.5)])
def test_the_derived_python_is_as_stable(loss):
    module, fields = {"__name__": "derived"}, np.array([*FIELDS, *FAR])
    exec(derive(loss=loss).render("python"), module)
    np.testing.assert_array_equal(module["G"](fields, -0.9), rule_of(loss=loss)(fields, -0.9))


@pytest.mark.parametrize("loss", [CROSS_ENTROPY, "log(1 + exp(-x*sign(z)))"])
def test_cross_entropy_needs_no_branch(loss):
    assert "where" not in rule_of(loss=loss).formula.source


@pytest.mark.parametrize("text", ["logistic", "perceptron", "adatron", "tanh(z - x)", "sgn(z)*exp(-x*z)"])
def test_a_formula_that_is_already_accurate_costs_nothing_more(text):
    assert rule_of(text).formula == as_formula([x, z], read_rule(text, None)[0])


@pytest.mark.parametrize(
    "text", ["x/(1-exp(-x))**2", "1/tanh(x)", "log(1-exp(-x**2))", "exp(z)/(1-exp(x*z))"]
)
def test_a_true_pole_is_still_refused(text):
    with pytest.raises(InputError, match="not finite"):
        rule_of(text)


def test_a_formula_with_many_scales_is_still_finite_and_right_to_rounding():
    text = "log(1 + (cosh(x*z)/cosh(x))/(1-tanh(x/2 - z)**2))"
    np.testing.assert_allclose(rule_of(text)(FIELDS, 0.6), exact(text, FIELDS, 0.6), rtol=1e-11)


ARGUMENTS = st.sampled_from(["x", "-x", "x*sign(z)", "x/2 - z"])
POSITIVE = [
    "sigmoid(@)",
    "(1-sigmoid(@))",
    "(1+tanh(@))",
    "(1-tanh(@)**2)",
    "cosh(@)",
    "exp(@)",
    "softplus(@)",
    "erfc(@)",
    "exp(-(@)**2)",
]
FACTORS = st.builds(
    lambda factor, argument: factor.replace("@", argument), st.sampled_from(POSITIVE), ARGUMENTS
)
JOINS = st.sampled_from(["({}*{})", "({}/{})", "({} + {})", "(sqrt({})*{}**2)", "log(1 + {}/{})"])


@settings(max_examples=20)
@given(st.recursive(FACTORS, lambda parts: st.builds(str.format, JOINS, parts, parts), max_leaves=3))
def test_any_combination_of_positive_factors_keeps_its_relative_accuracy(text):
    formula = as_formula([x, z], code_of(read_rule(text, None)[0]))
    fields = np.array([-1000, -41, -3.3, 0.7, 22, 900])
    for label in LABELS:
        reference = text.replace("log(1 + ", "log1p(")
        expected = exact(reference, fields, label)
        held = expected < 1e290
        assert_accurate((formula(fields, label) + 0 * fields)[held], expected[held], fields[held])
