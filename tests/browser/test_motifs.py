"""The whole path on planted data: images, a co-expressed set, its motif, the genome scan and the check."""

import re

import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from playwright.sync_api import expect

from tests.clustering.planted import write_manifest
from tests.motifs import planted
from tests.motifs.planted import FURTHER, OWN, WORD
from tests.sites import served

SHUFFLE = "from tests.motifs.planted import shuffle_patterns; shuffle_patterns(0)"


@pytest.fixture
def own_site(browser, tmp_path):
    with served(tmp_path / "home") as site:
        imported = site.run(
            "import", "images", write_manifest(tmp_path / "images", planted.embryos()), "--public"
        )
        assert imported.returncode == 0, imported.stderr
        yield site


def upload(page, link, name, content):
    page.goto("/motifs/")
    page.get_by_role("link", name=link).click()
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    page.get_by_role("button", name="Import", exact=True).click()


def test_from_a_shared_pattern_to_a_motif_and_back(own_site, new_page, check_page):
    page, upstream = new_page(own_site.url), planted.upstream().bases
    page.goto(own_site.link)
    upload(page, "Import sequences", "upstream.fa", planted.fasta(upstream))
    expect(page.locator("#job")).to_contain_text(re.compile(rf"{len(upstream)}\s*sequences added"))
    upload(page, "Import motifs", "library.jaspar", planted.LIBRARY)
    expect(page.locator("h1")).to_contain_text("known motifs")

    page.goto("/clusters/")
    page.get_by_role("link", name="Start a run").click()
    page.locator("#content [type=submit]").first.click()
    through_time = page.get_by_role("link", name=re.compile("Co-expressed set .*stages 4-10"))
    expect(through_time).to_have_count(1)
    through_time.click()

    page.get_by_role("link", name="Export the sequences").click()
    expect(page.locator(".missing")).to_contain_text("None has a sequence in D. simulans")
    check_page(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="MEME").click()
    exported = {record.id: record.seq for record in SeqIO.parse(download.value.path(), "fasta")}
    assert exported == {f"{gene}_Dmel": upstream[gene] for gene in OWN}

    page.go_back()
    page.get_by_role("button", name="Find motifs in the upstream regions").click()
    expect(page.get_by_role("row", name="enriched")).to_contain_text("Zelda")
    first = page.locator(".card.motif").first
    expect(first).to_contain_text(re.compile(f"({WORD}|{reverse_complement(WORD)}).*Like Zelda", re.S))
    check_page(page)
    first.get_by_role("link").click()
    expect(page.locator(".site-maps .track")).to_have_count(len(OWN))
    assert page.locator(".site-maps .track rect").count() >= 3 * len(OWN)
    check_page(page)

    page.get_by_role("link", name="Genome scan and check").click()
    page.get_by_role("button", name="Scan the genome").click()
    expect(page.locator("#by-patterns")).to_contain_text("patterns are closer than random genes’")
    expect(page.locator("#by-terms")).to_contain_text("terms are closer than random genes’")
    assert set(page.locator("#ranking tbody i").all_inner_texts()[: len(OWN + FURTHER)]) == {*OWN, *FURTHER}
    own, retrieved = (set(page.locator(f".sides > :nth-child({n}) .gene").all_inner_texts()) for n in (1, 2))
    assert (own, retrieved >= set(FURTHER), retrieved & own) == (set(OWN), True, set())
    check_page(page)

    assert own_site.run("shell", "-c", SHUFFLE).returncode == 0
    page.get_by_role("button", name="Scan the genome and check again").click()
    expect(page.locator("#by-patterns")).to_contain_text("patterns are not significantly closer")
