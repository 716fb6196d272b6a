"""The report, as someone who does not know the project reads it."""

import html
import math
import re

import pytest

from dynrep.solvers import METHODS
from dynrep.validation import suite
from dynrep.validation.checks import SUITE
from dynrep.validation.framework.check import Check
from dynrep.validation.framework.evidence import Comparison, Datum
from dynrep.validation.report.wording import cells, failure


def point(expected, observed, tolerance, relation="within"):
    return Datum("a case", "Eg", "t", relation, 2.0, expected, observed, tolerance, 0.0, 0.0)


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture(scope="module")
def page():
    def check(name, *observed):
        comparison = Comparison("a case", "Eg", 0.3, observed, 0.01, at=range(1, len(observed) + 1))
        return Check(f"toy/{name}", f"The {name} claim.", "Why.", lambda lab: [comparison])

    checks = [check("easy", 0.3), check("close", 0.3097), check("wrong", 0.3, 0.325, 0.311)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suite, "SUITE", [*checks, Check("toy/broken", "It runs.", "Why.", lambda lab: [1 / 0])])
        return suite.validate().to_html()


def overview(page):
    return re.search(r'<table id="checks">(.*?)</table>', page, re.DOTALL)[1].split("<tr>")[2:]


def test_the_paper_is_named_where_it_first_comes_up(page):
    text = text_of(page)
    assert text[text.lower().index("the paper") :].startswith(
        "The paper” is A. C. C. Coolen and C. W. H. Mace"
    )
    assert "Restricted Training Sets and Noisy Teachers" in text


def test_every_equation_and_method_that_a_claim_cites_is_explained(page):
    terms = " ".join(re.findall(r"<dt>(.*?)</dt>", page))
    cited = {
        number for check in SUITE for number in re.findall(r"(?<= )\(\d\d?\)", check.claim + check.reason)
    }
    assert "(12)" in cited
    assert [name for name in (*cited, *METHODS) if name not in terms] == []


def test_the_overview_gives_each_claim(page):
    assert text_of(overview(page)[1]) == "toy/close The close claim. pass 97%"


def test_a_close_pass_looks_unlike_an_easy_one(page):
    bars = [re.findall(r'class="bar (\w+)".*?width: ([\d.]+)%', row, re.DOTALL) for row in overview(page)]
    assert bars == [[("pass", "0.0")], [("close", "97.0")], [("FAIL", "100.0")], []]


def test_failures_come_first_and_in_words(page):
    first = text_of(page[: page.index('<table id="checks">')])
    assert "The wrong claim. Outside the tolerance: 2 of 3 numbers" in first
    assert "Eg at t = 2 is 0.325 where 0.3 was expected: a gap of 0.025, and 0.01 is allowed" in first
    assert "It runs. The check stopped before it was done: ZeroDivisionError" in first
    assert "The close claim" not in first


@pytest.mark.parametrize("expected", [0.2987654321, -1234.56789, 9.99999999e-7, 0.0])
@pytest.mark.parametrize("share", [0.3, -3e-5, 7e-9, 4e-13])
def test_the_printed_values_show_their_gap(expected, share):
    compared = point(expected, expected + share * (abs(expected) or 1), 1.0)
    shown = cells(compared)
    assert float(shown.gap) == pytest.approx(compared.gap, rel=0.005, abs=0)
    assert float(shown.observed) - float(shown.expected) == pytest.approx(compared.gap, rel=0.1, abs=0)


@pytest.mark.parametrize(
    ("observed", "shown"),
    [(0, "0%"), (1e-4, "< 1%"), (0.97, "97%"), (1, "100%"), (1.001, "101%"), (math.nan, "> 10,000%")],
)
def test_rounding_hides_no_gap_and_no_failure(observed, shown):
    assert cells(point(0, observed, 1)).used == shown


def test_other_kinds_of_failure_have_their_own_words():
    assert "could not be compared: nan against 0.3" in failure(point(0.3, math.nan, 0.01))
    assert "is 0.29, but should be > 0.3 by at least 0.01" in failure(point(0.3, 0.29, 0.01, "above"))
