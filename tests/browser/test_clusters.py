from playwright.sync_api import expect


def test_the_demo_comes_with_a_run_that_leads_to_a_cluster_and_its_genes(page, check_page):
    page.goto("/clusters/")
    page.get_by_label("The clusters of a gene").fill("sim-furrow-1")
    page.keyboard.press("Enter")
    expect(page.locator(".card").first).to_be_visible()
    check_page(page)
    page.get_by_role("link", name="Run 1: Simulated embryos").click()
    page.locator("#tree").get_by_role("link", name="Stage 7-8").click()
    expect(page.locator("#tree h2")).to_have_text("Clusters at stage 7-8")
    check_page(page)

    page.locator("#sets .card", has_text="sim-furrow").first.get_by_role("link").click()
    expect(page.locator("#terms")).to_contain_text("trunk mesoderm primordium")
    check_page(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Gene list").click()
    assert sorted(download.value.path().read_text().split()) == [f"sim-furrow-{n}" for n in range(1, 7)]


def test_a_curator_starts_a_run_and_watches_the_worker_finish_it(curator_page):
    curator_page.goto("/admin/clustering/run/add/")
    curator_page.get_by_label("Stages").fill("13-16")
    curator_page.get_by_role("button", name="Start the run").click()
    expect(curator_page.locator(".dendrogram")).to_contain_text("sim-cord")
    curator_page.get_by_role("button", name="Repeat").click()
    expect(curator_page.locator("#run")).to_contain_text("It found the same clusters and sets")
