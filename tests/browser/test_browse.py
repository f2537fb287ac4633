import pytest
from playwright.sync_api import expect

PARENTS = {
    "organ system": None,
    "nervous system": "organ system",
    "embryonic midgut": "organ system",
    "embryonic brain": "nervous system",
    "ventral nerve cord": "nervous system",
}
UNLOAD = """
from flyexpress.catalog.models import Term, TermLink
TermLink.objects.all().delete()
Term.objects.exclude(fbbt="").filter(annotations=None).delete()
Term.objects.update(fbbt="")
"""


def test_a_stage_leads_to_its_images(page, check_page):
    page.goto("/browse/")
    check_page(page)
    page.get_by_role("link", name="Cellularization").click()
    expect(page.locator(".card").first).to_contain_text("Stage 5")
    check_page(page)


def test_terms_are_narrowed_and_chosen_by_keyboard_without_an_ontology(page, check_page):
    page.goto("/browse/anatomy/")
    page.get_by_label("Narrow the list").fill("embryonic")
    expect(page.locator(".branches a:visible")).to_have_text(["embryonic brain", "embryonic midgut"])
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#genes .card").first).to_contain_text("sim-gut")
    check_page(page)
    page.get_by_role("link", name="All names").click()
    expect(page.locator("#genes .names")).to_contain_text("sim-gut-1")
    page.get_by_role("link", name="9-10").click()
    expect(page.locator("#genes")).to_contain_text("in range 9-10")
    expect(page.locator("#genes .card").first).to_contain_text("Stage 10")


@pytest.fixture
def ontology(site, tmp_path):
    """A small one over the demo's terms, taken away again for the tests that follow."""
    ids = {name: f"FBbt:{number:08}" for number, name in enumerate(PARENTS, 1)}
    stanzas = [
        f"[Term]\nid: {ids[name]}\nname: {name}\n" + (f"is_a: {ids[parent]}\n" if parent else "")
        for name, parent in PARENTS.items()
    ]
    (tmp_path / "anatomy.obo").write_text("\n".join(["format-version: 1.2\n", *stanzas]))
    assert site.run("import", "ontology", tmp_path / "anatomy.obo").returncode == 0
    yield
    assert site.run("shell", "--command", UNLOAD).returncode == 0


def test_the_tree_opens_and_closes_with_the_arrow_keys(page, check_page, ontology):
    page.goto("/browse/anatomy/")
    shown = page.locator("#terms > .branches").first.locator("a:visible")
    shown.get_by_text("nervous system").press("ArrowRight")
    expect(shown).to_contain_text(["nervous system", "embryonic brain", "ventral nerve cord"])
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#genes h2")).to_contain_text("embryonic brain")
    check_page(page)
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    expect(shown).to_have_count(2)
