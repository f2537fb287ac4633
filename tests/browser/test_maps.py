import re

from playwright.sync_api import expect


def test_a_click_on_the_ventral_side_lists_ventral_genes_and_can_be_shared(page, check_page):
    page.goto("/maps/?stage=5")
    box = page.locator("#map").bounding_box()
    page.locator("#map").click(position={"x": 0.6 * box["width"], "y": 0.9 * box["height"]})
    expect(page.locator("#spot")).to_contain_text("sim-furrow")
    page.goto(page.url)
    expect(page.locator("#spot")).to_contain_text("sim-furrow")
    check_page(page)

    page.locator("#map").focus()
    for _ in range(6):
        page.keyboard.press("Shift+ArrowUp")
    expect(page.locator("#spot")).not_to_contain_text("sim-furrow")
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("#spot h2")).to_contain_text("Stage 6:")
    with page.expect_download() as download:
        page.get_by_role("link", name="Picture").click()
    assert download.value.suggested_filename == "simulated-lateral-map-6.png"
    page.get_by_role("link", name="sub-stage").click()
    expect(page.locator("#spot h2")).to_contain_text("Stage 6E:")


def test_the_film_plays_to_its_end_and_pauses(page):
    page.goto("/maps/?stage=15")
    page.get_by_role("button", name="Play").click()
    expect(page).to_have_url(re.compile("stage=17"))
    expect(page.locator("#map-title")).to_have_text("Stage 17")
    expect(page.locator("#map img")).to_have_attribute("src", re.compile("/17/picture/"))

    page.get_by_role("button", name="Play").click()
    expect(page.locator("#map-title")).not_to_have_text("Stage 17")
    page.get_by_role("button", name="Pause").click()
    paused = page.locator("#map-title").inner_text()
    page.wait_for_timeout(900)
    assert page.locator("#map-title").inner_text() == paused
