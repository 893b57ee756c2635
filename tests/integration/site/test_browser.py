"""End-to-end tests of the site in headless Chromium."""

import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from ulpspec.api import load_operation
from ulpspec.model.modes import Environment, Rounding, get_flag_names
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.value_parsing import parse_value_argument


def select_elements(parent, selector):
    return parent.find_elements(By.CSS_SELECTOR, selector)


def wait_until(browser, condition):
    waiter = WebDriverWait(browser, 60, ignored_exceptions=[StaleElementReferenceException])
    return waiter.until(lambda _: condition())


def search_site(browser, query):
    """Search for `query`, and return the matching results once there are any."""
    (search_input,) = select_elements(browser, "input[name=query]")
    search_input.click()
    status = select_elements(browser, ".md-search-result__meta")[0]
    wait_until(browser, lambda: "Type to start" in status.text)
    search_input.send_keys(query)
    return wait_until(
        browser,
        lambda: [
            hit for hit in select_elements(browser, ".md-search-result__link") if query in hit.text
        ],
    )


def test_fma_search_opens_page_whose_values_match_oracle(browser, serve, site):
    browser.get(serve(site))
    search_site(browser, "fma")
    wait_until(
        browser, lambda: select_elements(browser, ".md-search-result__link h1")[0].text == "fma"
    )
    select_elements(browser, ".md-search-result__link")[0].click()
    wait_until(browser, lambda: "/intrinsics/fma/" in browser.current_url)

    tab = select_elements(browser, "#worked-cases + .tabbed-set .tabbed-block")[0]
    name, _, arguments = select_elements(tab, "p code")[0].text.removesuffix(")").partition("(")
    operation = load_operation(name)
    operands = [
        parse_value_argument(text, operation.inputs[0])[0] for text in arguments.split(", ")
    ]
    displayed_results = {}
    for row in select_elements(tab, "tbody tr"):
        value = parse_value_argument(select_elements(row, "code")[0].text, operation.outputs[0])[0]
        displayed_results[select_elements(row, "td")[0].text] = value, [
            flag.text for flag in select_elements(row, ".flag")
        ]
    assert (
        name == "fma.f32"
        and len(displayed_results) == 5
        and displayed_results["upward"] != displayed_results["downward"]
    )
    for mode, result in displayed_results.items():
        (outcome,) = make_oracle(operation, Environment(Rounding(mode)))(operands)
        assert result == (outcome.values[0], get_flag_names(outcome.flags))


@pytest.mark.parametrize("page", ["", "intrinsics/fma/", "formats/fp128/", "bugs/"])
def test_page_fits_mobile_viewport_without_external_requests(browser, serve, site, page):
    device_metrics = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    base_url = serve(site)
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", device_metrics)
    try:
        browser.get(f"{base_url}/{page}")
        assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    resources = browser.execute_script("return performance.getEntriesByType('resource')")
    assert {entry["name"].startswith(base_url) for entry in resources} == {True}


def test_theme_toggle_changes_diagram_color(browser, serve, site):
    browser.get(f"{serve(site)}/intrinsics/fma/")
    digits = select_elements(browser, "svg .digits")[0]
    light_fill = digits.value_of_css_property("fill")
    next(
        label for label in select_elements(browser, "label[for^=__palette]") if label.is_displayed()
    ).click()
    assert wait_until(browser, lambda: digits.value_of_css_property("fill") != light_fill)


def test_spec_markup_is_rendered_as_text(browser, serve, marked_up_site):
    base_url, rendered_text = serve(marked_up_site), ""
    for page in sorted(marked_up_site.rglob("index.html")):
        browser.get(f"{base_url}/{page.relative_to(marked_up_site)}")
        rendered_text += select_elements(browser, "article")[0].get_attribute("textContent")
        active = "article :is(script, img, iframe, b, .admonition), [href^=javascript], [src=x]"
        assert select_elements(browser, f"{active}, [onload], [onclick], [onmouseover]") == [], page
        assert browser.execute_script("return window.ran") is None, page
    for text in [
        "A format <script>window.ran = 1</script> with *stars*.",
        'A target <img src="x" onerror="window.ran = 1"> | with a bar.',
        "[A link](javascript:window.ran=1), <javascript:window.ran=1> and ![a picture](x).",
        '<b onclick="window.ran = 1">code</b>',
        "{{ 6 * 7 }} &lt;",
        "A case </td></table><script>window.ran = 1</script>",
        "</code></pre><script>window.ran = 1</script> */",
        "<a href='javascript:window.ran = 1'>a rule</a>",
        "__twice__.small(1)",
    ]:
        assert text in rendered_text


def test_markup_stays_text_in_search_results(browser, serve, marked_up_site):
    browser.get(serve(marked_up_site))
    assert any("<script>" in hit.text for hit in search_site(browser, "Doubles"))
    assert select_elements(browser, ".md-search-result :is(script, img, iframe, b)") == []
    assert browser.execute_script("return window.ran") is None
