"""The main job on the real public embryos."""

import numpy as np
import pytest
from playwright.sync_api import expect

from search.bits import pack_mask
from tests.browser.test_search import HITS, stages
from tests.sites import served


@pytest.fixture(scope="module")
def real_site(real_data, browser, tmp_path_factory):
    with served(tmp_path_factory.mktemp("real")) as site:
        for name in ("staged", "colour", "raw"):
            assert site.run("import", "images", real_data / f"embryos/{name}.csv", "--public").returncode == 0
        yield site


def test_from_a_gene_to_its_sub_stage_and_from_a_photograph_to_hits(real_site, real_data, new_page):
    page = new_page(real_site.url)
    assert page.request.get("/api/v1/images/").json()["count"] == 2976 + 126 + 19
    page.goto("/find/?q=CG3956")
    page.locator(".card", has_text="Stage 15").first.locator("a").first.click()
    expect(page.locator(HITS)).to_have_count(24)
    assert stages(page) == {"Stage 15E", "Stage 15L"}
    chip = page.get_by_role("link", name="Sub-stage")
    chip.click()
    expect(chip).to_have_attribute("aria-current", "true")
    assert len(stages(page)) == 1

    page.goto("/")
    page.set_input_files("[type=file]", real_data / "embryos/raw/insitu20053.jpg")
    expect(page.locator(f"{HITS} img").first).to_have_attribute("alt", "insitu20053.jpg")
    assert page.locator(".votes .chosen span").inner_text() in ("4", "5", "6")  # BDGP's range


def test_a_painted_ventral_stripe_finds_the_mesoderm(real_site, new_page):
    stripe = np.zeros((32, 80), bool)
    stripe[25:31, 15:66] = True
    page = new_page(real_site.url)
    page.goto(f"/paint/?paint={pack_mask(stripe)}&own_stage=5&stage=5-6")
    expect(page.locator(".enriched a").first).to_contain_text("mesoderm")
