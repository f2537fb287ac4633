from playwright.sync_api import expect


def test_genes_are_added_by_keyboard_and_laid_over_one_another(page, check_page):
    page.goto("/compare/")
    page.get_by_label("Genes to add").fill("sim-furrow-1")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Remove sim-furrow-1")).to_be_visible()
    page.get_by_label("Genes to add").fill("sim-stripes-2")
    expect(page.locator("main .suggestions a")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    row = page.locator("section", has=page.get_by_role("heading", name="Stage 5", exact=True))
    expect(row.locator("figcaption")).to_contain_text("sim-furrow-1 and sim-stripes-2 overlap")
    expect(row.locator("figure img")).to_have_js_property("naturalWidth", 320)
    check_page(page)

    page.get_by_role("link", name="range", exact=True).click()
    overlay = page.get_by_alt_text("Overlay of the patterns, Range 4-6")
    first = overlay.get_attribute("src")
    step = page.get_by_label("Next image of sim-furrow-1, Range 4-6")
    step.press("Enter")
    expect(overlay).not_to_have_attribute("src", first)
    expect(step).to_be_focused()
    page.get_by_label("Hide sim-stripes-2 in the overlay").click()
    expect(page.locator("main")).not_to_contain_text("overlap")
