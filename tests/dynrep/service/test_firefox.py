"""The page in Firefox. Playwright cannot drive an installed Firefox, so Mozilla's own driver does."""

import shutil
import socket

import pytest
from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
LINE_WIDTHS = (
    "return [...document.querySelectorAll(arguments[0] + ' .js-line')].map(line => line.getBBox().width)"
)


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = Marionette(
        bin=FIREFOX, port=port, headless=True, workspace=str(tmp_path), gecko_log=str(tmp_path)
    )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_the_page_draws_in_firefox(client, firefox, tmp_path):
    firefox.timeout.implicit = 300  # a first run compiles the kernels
    firefox.navigate(f"{client.base_url}/?rule=perceptron&alpha=inf&output_noise=0.2&n=200&simulate=true")
    firefox.find_element("css selector", "body[data-working=false]")
    assert "Exact theory (infinite)" in firefox.find_element("id", "status").text
    assert len(firefox.find_elements("css selector", "#errors .scatterlayer .point")) == 2 * 21
    for chart in "#errors", "#beside":
        widths = firefox.execute_script(LINE_WIDTHS, [f"{chart} .scatterlayer"])
        assert len(widths) >= 2 and min(widths) > 200
    (tmp_path / "firefox.png").write_bytes(firefox.screenshot(format="binary"))
