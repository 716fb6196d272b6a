"""What users type as a rule or a loss."""

import numpy as np
import pytest
from scipy.integrate import quad

from dynrep.theory import RULES, InputError, Scenario, compile_model

X, Z = np.meshgrid([-1000, -2.5, -1, -0.3, 0, 0.4, 1, 3, 1000], [-1.7, -0.2, 0.6, 2.0])


def rule_of(text=None, **settings):
    return compile_model(Scenario(rule=text, alpha=1, **settings)).rule


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Perceptron", "perceptron"),
        ("ADATRON", "adatron"),
        (" hebbian ", "hebbian"),
        ("hebb", "hebbian"),
        ("adaline", "linear"),
    ],
)
def test_names_are_forgiving(typed, name):
    assert Scenario(rule=typed, alpha=1).rule == name


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"text": "sgn(z)*theta(-x*z)"}, "perceptron"),
        ({"text": "sign(z)*Heaviside(-x*z)"}, "perceptron"),
        ({"text": "sign(z)*(x*z <= 0)"}, "perceptron"),
        ({"text": "sign(z) if x*z <= 0 else 0"}, "perceptron"),
        ({"text": "sgn(z)·θ(−x×z)"}, "perceptron"),
        ({"loss": "max(0, -x*sign(z))"}, "perceptron"),
        ({"loss": "max(-x*sign(z), 0)"}, "perceptron"),
        ({"text": "sign(z)"}, "hebbian"),
        ({"text": "z/abs(z)"}, "hebbian"),
        ({"text": "1 if z > 0 else -1"}, "hebbian"),
        ({"text": "sign(z) − x"}, "linear"),
        ({"loss": "(sign(z) - x)^2/2"}, "linear"),
        ({"loss": "½*(sign(z) - x)²"}, "linear"),
        ({"loss": "log(1 + exp(-x*sign(z)))"}, "logistic"),
        ({"text": "sign(z)*exp(-x*sign(z))/(1 + exp(-x*sign(z)))"}, "logistic"),
        ({"loss": "relu(-x*sgn(z))^2/2"}, "adatron"),
    ],
)
def test_other_spellings_give_the_named_rule(settings, name):
    typed, named = rule_of(**settings), rule_of(name)
    np.testing.assert_allclose(typed(X, Z), named(X, Z), rtol=1e-14)
    for fact in ("odd", "sign_only", "hebbian_gain", "monotone", "jumps", "degree"):
        assert getattr(typed, fact) == getattr(named, fact), fact


def test_named_rules_have_their_textbook_values():
    label, wrong = np.sign(Z), X * Z <= 0
    expected = {
        "hebbian": label,
        "perceptron": label * wrong,
        "adatron": label * np.abs(X) * wrong,
        "linear": label - X,
        "hinge": label * (X * label <= 1),
        "square": Z - X,
        "logistic": label * (1 - np.tanh(X * label / 2)) / 2,
    }
    for name in RULES:
        np.testing.assert_allclose(rule_of(name)(X, Z), expected[name], atol=1e-15)


@pytest.mark.parametrize(
    ("text", "odd", "sign_only", "monotone", "jumps", "breakpoints"),
    [
        ("0", True, True, True, False, []),
        ("1", False, True, True, False, []),
        ("-x", True, True, True, False, []),
        ("z - x", True, False, True, False, []),
        ("sgn(z)*theta(1 - x*sgn(z))", True, True, True, True, [1]),
        ("z*theta(1 - x*z)", True, False, True, True, [2]),
        ("clip(z - x, -1, 1)", True, False, True, False, [-0.5, 1.5]),
        ("theta(z)*theta(-x)", False, True, True, True, [0]),
        ("1/x if x > 1 else 0", False, True, False, True, [1]),
        ("sgn(z)*(x^2 < 4)", True, True, False, True, [-2, 2]),
        ("theta(1/2 - tanh(x))", False, True, True, True, [np.arctanh(0.5)]),
        ("theta(z - exp(x))", False, False, True, True, [np.log(0.5)]),
    ],
)
def test_shape_is_found_from_the_expression(text, odd, sign_only, monotone, jumps, breakpoints):
    rule = rule_of(text)
    assert (rule.odd, rule.sign_only, rule.monotone, rule.jumps) == (odd, sign_only, monotone, jumps)
    found = rule.breakpoints(0.5)
    np.testing.assert_allclose(found[np.isfinite(found)], breakpoints, atol=1e-12)
    assert rule(X, Z).shape == X.shape
    assert np.isfinite(rule(X, Z)).all()


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("perceptron", True),
        ("adatron", True),
        ("clip(z - x, -1, 1)", True),
        ("(1 - x)^2*theta(z)*theta(1 - x)", True),
        ("logistic", False),
        ("1/x if x > 1 else 0", False),
    ],
)
@pytest.mark.parametrize(("mean", "sd", "z"), [(0.4, 0.7, 1.2), (-1.0, 9.0, -0.3)])
def test_gaussian_averages_match_adaptive_quadrature(text, closed, mean, sd, z):
    rule = rule_of(text)
    assert (rule.averages_formula is not None) == closed
    points = [(point - mean) / sd for point in (0, *rule.breakpoints(z)) if np.isfinite(point)]

    def average(integrand):
        def weighted(u):
            return integrand(u, rule(mean + sd * u, z)) * np.exp(-u * u / 2) / np.sqrt(2 * np.pi)

        return quad(weighted, -10, 10, points=points, epsabs=1e-11)[0]

    expected = [average(lambda u, G: G), average(lambda u, G: u * G), average(lambda u, G: G * G)]
    got = rule.gaussian_averages(np.array(mean), np.array(sd), np.array(z), order=12)
    np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9)  # ten times better than any solver needs


def test_the_loss_of_a_rule_is_minus_its_integral():
    x, z = X[:, 1:-1], Z[:, 1:-1]
    np.testing.assert_allclose(rule_of("perceptron").loss(x, z), np.maximum(0, -x * np.sign(z)), atol=1e-12)
    softplus = np.logaddexp(0, -x * np.sign(z)) - np.log(2)
    np.testing.assert_allclose(rule_of("logistic").loss(x, z), softplus, atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text": "percptron"}, "did you mean 'perceptron'"),
        ({"text": "2x"}, "character 1"),
        ({"text": "sign(z"}, "character 5"),
        ({"text": ""}, "empty"),
        *(
            ({"text": f"{name}*x"}, f"unknown symbol '{name}'.*x, z, t, Q and R")
            for name in ("gamma", "lambda", "E", "N")
        ),
        ({"text": "y - x"}, "unknown symbol 'y'.*x, z, t, Q and R"),
        ({"text": "x(1 - z)"}, r"product needs \*"),
        ({"text": "0,5*x"}, "comma"),
        ({"text": "x # z"}, "unexpected '#'"),
        ({"text": "sqrt(x)"}, "not finite at x = -1"),
        ({"text": "1/x"}, "not finite at x = 0"),
        ({"text": "1/(x - 0.3)"}, "not finite at x = 0.3"),
        ({"text": "1/x if x > 0 else 0"}, "not finite near x = 0"),
        ({"text": "x/z"}, "z = 0"),
        ({"text": "theta(sin(x))"}, "more than 24 points"),
        ({"text": '__import__("os")'}, "unknown function"),
        ({"text": "x.real"}, "not allowed"),
        ({"text": "9**9**9**9"}, "not a finite number"),
        ({"text": "9**(x - x + 1e9)"}, "not finite"),
        ({"text": "(" * 10_000 + "x" + ")" * 10_000}, "at most 1000 characters"),
        ({"text": "-" * 900 + "x"}, "nested|cannot read"),
        ({"text": "max(z," * 20 + "x" + ")" * 20}, "too intricate"),
        ({"text": "9^cosh(max(1e9, sinh(z)))"}, "too large a power"),
        ({"text": "9^9^9^(9*theta(z))"}, "too large a power"),
        ({"text": "sgn(z)^(1/3)"}, "not finite and real"),
        ({"loss": "Heaviside(-x*z)"}, "zero almost everywhere"),
        ({"text": "x", "loss": "x"}, "got both"),
        ({}, "got neither"),
    ],
)
def test_bad_rules_are_refused_with_the_cause(settings, message):
    with pytest.raises(InputError, match=message) as caught:
        rule_of(**settings)
    assert "\n" not in str(caught.value)
