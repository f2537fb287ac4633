import pytest
from playwright.sync_api import expect

from tests.cycle14.stored import flyex_table, profile_table


def chosen(name, data):
    return {"name": name, "mimeType": "text/plain", "buffer": data}


def test_a_visitor_gets_ages_and_picks_an_embryo_without_choosing_the_file_again(page, check_page):
    page.goto("/confocal/")
    page.set_input_files("[type=file]", chosen("junk.csv", b"a,b\n1,2"))
    expect(page.get_by_role("alert")).to_contain_text("junk.csv")
    page.set_input_files("[type=file]", chosen("two.csv", profile_table([20, 50])))
    expect(page.get_by_role("heading", name="e0 two.csv")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("button", name="e1").press("Enter")
    expect(page.get_by_role("heading", name="e1 two.csv")).to_be_visible()
    check_page(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="without background").click()
    assert download.value.path().read_text().startswith("embryo,ap,eve\ne1,")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the ages").click()
    minutes = [float(line.split(",")[1]) for line in download.value.path().read_text().splitlines()[1:]]
    assert minutes == pytest.approx([20, 50], abs=8)


def test_a_curator_imports_an_embryo_and_finds_it_from_its_gene(curator_page, check_page):
    page = curator_page
    page.goto("/admin/cycle14/confocalembryo/add/")
    page.set_input_files("[type=file]", chosen("one.txt", flyex_table(41)))
    page.fill("[name=collection]", "confocal")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#job")).to_contain_text("embryos added")
    page.goto("/find/?q=eve")
    page.locator(".classes").get_by_role("link").click()
    page.get_by_role("img", name="one", exact=True).click()
    expect(page.get_by_role("img", name="Its age among those of the training embryos")).to_be_visible()
    check_page(page)
