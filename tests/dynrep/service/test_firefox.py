"""The page in a second browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# The installed Firefox cannot emulate these, which Playwright does unless it is told not to.
UNEMULATED = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_the_page_draws_in_firefox(client, tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        page, problems = browser.new_page(**UNEMULATED), []
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(f"{client.base_url}/?rule=hebbian&alpha=2&output_noise=0.2&n=200&simulate=true")
        expect(page.locator("#messages")).to_contain_text("Exact theory (hebbian)", timeout=300_000)
        expect(page.locator("#errors .scatterlayer .point")).to_have_count(3 * 21, timeout=300_000)
        for chart in "errors", "beside":
            widths = page.eval_on_selector_all(
                f"#{chart} .scatterlayer .js-line", "lines => lines.map(line => line.getBBox().width)"
            )
            assert len(widths) >= 2 and min(widths) > 200
        page.screenshot(path=tmp_path / "firefox.png")
        assert problems == []
        browser.close()
