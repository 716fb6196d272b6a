"""The quick suite passes."""

from dynrep.validation import validate
from dynrep.validation.checks import SUITE


def test_every_check_passes():
    report = validate(quick=True, threads=1)
    assert [result.check.name for result in report.results] == [check.name for check in SUITE]
    assert report.passed, report.table()
    assert {result.verdict for result in report.results} == {"pass"}


def test_names_are_unique_and_every_claim_has_a_reason():
    assert len({check.name for check in SUITE}) == len(SUITE)
    assert all(check.claim.endswith(".") and check.reason.endswith(".") for check in SUITE)
