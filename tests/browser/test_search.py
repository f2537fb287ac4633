"""A biologist's way through the demo."""

import base64
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from flyexpress.imaging.frames import Flip, turn
from tests.embryos import encoded, simulated
from tests.imaging.scenes import photograph

HITS = "#results ol .card"


def stages(page):
    return set(page.locator(f"{HITS} b").all_inner_texts())


def test_from_a_gene_to_its_sub_stage(page, check_page):
    page.goto("/")
    expect(page.locator(".banner")).to_contain_text("simulated")
    check_page(page)
    page.get_by_label("Gene or anatomy term").press_sequentially("sim-gut-2")
    expect(page.locator(".suggestions a").first).to_have_text("sim-gut-2")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("sim-gut-2")
    check_page(page)

    page.locator(".card", has_text="Stage 13").first.locator("a").first.click()
    expect(page.locator(".votes .chosen span")).to_have_text("13")
    expect(page.locator(".enriched")).to_contain_text("enriched")
    assert stages(page) <= {"Stage 13E", "Stage 13L"}
    expect(page.locator(f"{HITS} .gene").first).to_contain_text("sim-gut")
    for summary in page.locator("summary").all():
        summary.click()
    check_page(page)

    chip = page.get_by_role("link", name="Sub-stage")
    chip.click()
    expect(chip).to_have_attribute("aria-current", "true")
    assert stages(page) == {chip.inner_text().replace("Sub-stage", "Stage")}
    with page.expect_download() as download:
        page.get_by_role("link", name="the gene list").click()
    assert download.value.path().read_text().split() == page.locator(f"{HITS} .gene").all_inner_texts()


def test_a_failed_search_and_then_a_good_one(page):
    page.goto("/images/1/")
    page.get_by_text("Filters and method").click()
    page.get_by_label("Stages", exact=True).fill("18")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not between 1 and 17")
    page.get_by_label("Stages", exact=True).fill("6-7")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#results [role=status]")).to_contain_text("of stage 6-7")


def test_an_upload_is_corrected_with_one_click_each(page, check_page):
    embryo = simulated(50, seed=7)[43]
    pixels, _ = photograph(turn(embryo.frame, Flip.AP), seed=5, angle=25, neighbours=1)
    page.goto("/")
    page.set_input_files(
        "[type=file]", {"name": "cord.jpg", "mimeType": "image/jpeg", "buffer": encoded(pixels, "JPEG")}
    )
    expect(page.locator(".stage")).to_contain_text("predicted")
    assert abs(int(page.locator(".votes .chosen span").inner_text()) - embryo.stage) <= 1
    expect(page.locator(f"{HITS} .gene").first).to_contain_text("sim-cord")
    expect(page.locator("#anatomy")).to_contain_text("predicted")
    check_page(page)

    for control in ("#flip-dv", "#threshold-high", "#stage-6"):
        before = page.locator("#results ol").inner_text()
        page.click(control)
        expect(page.locator("#results ol")).not_to_have_text(before, use_inner_text=True)
    expect(page.locator(".stage")).to_contain_text("given")
    assert stages(page) <= {"Stage 6E", "Stage 6L"}


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_a_field_is_dropped_or_pasted_and_another_embryo_picked(page, way):
    halves = [
        photograph(e.frame, seed=2, angle=20, size=(500, 400), length=300, lit=False, debris=0)[0]
        for e in simulated()[20:50:25]
    ]
    data = base64.b64encode(encoded(np.hstack([halves[0], halves[1][:, ::-1]]))).decode()
    page.goto("/")
    page.evaluate(
        """([data, way]) => {
          const files = new DataTransfer();
          const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
          files.items.add(new File([bytes], "field.png"));
          const options = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
          document.body.dispatchEvent(new (way === "drop" ? DragEvent : ClipboardEvent)(way, options));
        }""",
        [data, way],
    )
    expect(page.get_by_text("Embryo 1 of 2")).to_be_visible()
    before = page.locator(".stage").inner_text()
    page.get_by_label("Embryo 2").click()
    expect(page.get_by_text("Embryo 2 of 2")).to_be_visible()
    assert page.locator(".stage").inner_text() != before


def stroke(page, y, start=0.2, end=0.8):
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + y * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + y * box["height"])
    page.mouse.up()


def test_a_painted_ventral_stripe_finds_the_furrow_and_its_link_does_too(page, site, new_page, check_page):
    page.goto("/paint/")
    search, painted = page.locator("pattern-painter .primary"), page.locator("pattern-painter [name=paint]")
    search.click()
    expect(page.get_by_text("Nothing is painted yet")).to_be_visible()
    stroke(page, 0.88)
    stripe = painted.input_value()
    for brush, y in (("Expressed here", 0.2), ("Eraser", 0.88)):
        page.get_by_role("button", name=brush).click()
        stroke(page, y)
        assert painted.input_value() != stripe
        page.get_by_role("button", name="Undo").click()
        assert painted.input_value() == stripe
    page.get_by_role("button", name="Not here").click()
    stroke(page, 0.2)
    search.click()
    expect(page.locator(f"{HITS} .gene").first).to_contain_text("sim-furrow")
    check_page(page)

    other = new_page(site.url)
    other.goto(page.url)
    assert other.locator(f"{HITS} .gene").all_inner_texts() == page.locator(f"{HITS} .gene").all_inner_texts()
    expect(other.locator("pattern-painter [name=paint]")).to_have_value(stripe)


def test_a_painting_keeps_its_strokes_through_filters_and_follows_its_stage(page):
    page.goto("/paint/")
    search, painted = page.locator("pattern-painter .primary"), page.locator("pattern-painter [name=paint]")
    stroke(page, 0.88)
    first = painted.input_value()
    search.click()
    expect(page.locator(HITS).first).to_be_visible()
    stroke(page, 0.2)
    both = painted.input_value()
    page.get_by_role("link", name="Range 4-6").click()
    expect(page.locator("#results [aria-current]")).to_have_text("Range 4-6")
    assert (painted.input_value(), both in page.url) == (both, True)
    page.get_by_role("button", name="Undo").click()
    assert painted.input_value() == first
    page.locator("select[name=own_stage]").select_option("13")
    search.click()
    expect(page.locator("#results [aria-current]")).to_have_text("Stage 13")


def test_a_stage_chip_takes_the_place_of_a_range(page):
    page.goto("/images/31/?stage_range=4-6")
    expect(page.locator("#results nav [aria-current]")).to_have_count(0)
    page.locator("#search-auto").click()
    expect(page.locator("#search-auto")).to_have_attribute("aria-current", "true")
    assert "stage_range" not in page.url


def test_painting_works_by_touch_and_by_keyboard(site, new_page):
    page = new_page(site.url, has_touch=True)
    page.goto("/paint/")
    painted = page.locator("[name=paint]")
    page.locator("canvas").tap()
    expect(painted).to_have_value(re.compile(".{427}"))
    before = painted.input_value()
    for key in ("ArrowLeft", "ArrowLeft", "Space"):
        page.locator("canvas").press(key)
    assert painted.input_value() != before


def test_a_region_and_the_complement_change_the_search(page):
    page.goto("/images/31/")
    page.get_by_text("Compare one region only").click()
    stroke(page, 0.5, 0.2, 0.45)
    page.locator("pattern-painter .primary").click()
    expect(page.locator("#results h2")).to_have_text("Similar patterns, in one region")
    expect(page.locator(f"{HITS} .gene").first).to_contain_text("sim-gut")
    page.goto("/images/31/")
    page.get_by_role("link", name="Complement").click()
    expect(page.locator("#results h2")).to_have_text("Complementary patterns")
    expect(page.locator(f"{HITS} .gene").first).not_to_contain_text("sim-gut")


@pytest.mark.parametrize(
    "url", ["/model/", "/find/?q=gut", "/terms/1/", "/genes/1/across-time/", "/signin/", "/nowhere/"]
)
def test_other_pages_pass_axe_and_say_simulated(page, check_page, url):
    page.goto(url)
    expect(page.locator(".banner")).to_contain_text("simulated")
    check_page(page)


def test_the_api_page_lists_the_routes(page):
    page.goto("/api/v1/")
    expect(page.locator("[data-path='/api/v1/images/{id}/similar/']")).to_be_visible()
    expect(page.locator("body")).to_contain_text("simulated")
