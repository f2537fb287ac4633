import io
from dataclasses import replace

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image as Pillow
from PIL import ImageColor

from flyexpress.catalog.models import Image
from flyexpress.catalog.moments import Span
from search.bits import bit_text
from search.models import Pattern
from tests.catalog.reference import gene, load_genes
from tests.embryos import add_images, simulated

pytestmark = pytest.mark.django_db


@pytest.fixture
def banded():
    """Adds an image whose pattern is a band between two of the 80 columns."""
    embryos = iter(simulated())

    def add(name, stage, columns=(20, 40), **values):
        (image,) = add_images([replace(next(embryos), gene=name, stage=stage, terms=())], **values)
        masks = np.zeros((3, 32, 80), bool)
        masks[:, :, slice(*columns)] = True
        assert Pattern.objects.filter(image=image).update(masks=bit_text(masks))
        return image.pk

    return add


def compared(client, query):
    return client.get(f"/api/v1/compare/?{query}").json()


def table(client, query):
    return [
        (row["name"], [cell["image"] for cell in row["cells"]]) for row in compared(client, query)["results"]
    ]


def test_images_are_aligned_by_stage_and_a_range_alone_stays_apart(client, banded):
    a9, b5, a5, b6, vague, lost = (banded(*row) for row in zip("ababab", (9, 5, 5, 6, 5, 5), strict=True))
    unstaged = {"curated_stage": None, "stage": None, "stage_score": None}
    first, last = Span.of(4).first, Span.of(6).last
    Image.objects.filter(pk=vague).update(**unstaged, first_moment=first, last_moment=last)
    Image.objects.filter(pk=lost).update(**unstaged, first_moment=None, last_moment=None)
    assert table(client, "gene=a&gene=b") == [
        ("Stage 5", [a5, b5]),
        ("Stage 6", [None, b6]),
        ("Range 4-6", [vague, None]),
        ("Stage 9", [a9, None]),
        (None, [None, lost]),
    ]
    by_range = compared(client, "gene=b&gene=a&level=range")["results"][0]
    assert [set(cell["images"]) for cell in by_range["cells"]] == [{b5, b6}, {a5, vague}]
    substages = {f"Stage {image.substage}" for image in Image.objects.exclude(stage=None)}
    assert {name for name, _ in table(client, "gene=a,b&level=substage")} == substages | {"Range 4-6", None}
    assert "stage unknown" in client.get("/compare/?gene=a&gene=b").text


def test_the_typical_image_is_shown_unless_another_is_chosen(client, banded):
    odd, _, typical, _ = (banded("a", 5, columns) for columns in ((60, 70), (18, 38), (20, 40), (22, 42)))
    assert table(client, "gene=a") == [("Stage 5", [typical])]
    assert compared(client, "gene=a")["results"][0]["cells"][0]["images"][-1] == odd
    assert table(client, f"gene=a&show={odd}") == [("Stage 5", [odd])]


def test_the_overlay_colours_each_gene_and_what_they_share(client, banded):
    banded("a", 5, (20, 40))
    banded("absent", 9)
    banded("b", 5, (30, 60))
    found = compared(client, "gene=a&gene=absent&gene=b")
    row = found["results"][0]
    assert row["overlaps"] == [{"first": "a", "second": "b", "jaccard": 10 / 40}]
    picture = Pillow.open(io.BytesIO(client.get(row["overlay"]).content))
    expected = {25: found["colours"][0], 35: found["shared_colour"], 50: found["colours"][2]}
    for column, colour in expected.items():
        assert picture.getpixel((4 * column, 64)) == ImageColor.getrgb(colour)
    assert len(set(picture.getpixel((4 * 70, 64)))) == 1


def test_genes_are_taken_by_id_and_by_any_name(client):
    load_genes()
    found = compared(
        client, f"gene={gene('twi').pk}&gene=CG3956, beta-Tubulin at 56D&gene=nan l(2)gl&gene=sna"
    )
    assert [one["symbol"] for one in found["genes"]] == ["twi", "sna", "betaTub56D", "nan", "l(2)gl"]
    assert compared(client, "gene=Sco")["messages"] == ['"Sco" is a synonym of sna.']
    assert "synonym of Delta" in compared(client, "gene=sna&gene=Dl")["detail"]
    page = client.get("/compare/", {"gene": "sna", "q": "Dl, <b>x"}).text
    assert f'gene={gene("sna").pk}&amp;gene={gene("dl").pk}">Add <i>dl</i>' in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_too_many_genes_and_bad_options_get_a_sentence(client):
    load_genes()
    seven = "gene=sna,twi,dl,Delta,nan,vas,solo"
    assert "Compare 6 at most" in compared(client, seven)["detail"]
    assert "left out: <i>solo</i>" in client.get(f"/compare/?{seven}").text
    assert "name the genes" in compared(client, "")["detail"]
    assert "range, stage, substage" in client.get("/compare/?gene=sna&level=eighth").text
    assert client.get(f"/compare/?gene={'9' * 40}&show=x&hide=-1").status_code == 200
    for images in ("", ",", "x", "1,2,3,4,5,6,7", "9" * 30):
        assert client.get(f"/api/v1/compare/overlay/?images={images}").status_code == 400


def test_private_images_and_their_genes_stay_hidden(client, curator_client, banded):
    shown = banded("a", 5)
    hidden = banded("a", 9, collection="secret", public=False)
    unpublished = Image.objects.get(pk=banded("unpublished", 5, collection="secret", public=False)).genes[0]
    assert table(client, f"gene=a&show={hidden}") == [("Stage 5", [shown])]
    assert table(curator_client, "gene=a") == [("Stage 5", [shown]), ("Stage 9", [hidden])]
    for address, telling in (
        (f"/compare/?gene={unpublished.pk}", "unpublished"),
        ("/compare/suggest/?q=unp", "unpublished"),
    ):
        assert telling in curator_client.get(address).text
        assert telling not in client.get(address).text
    overlay = f"/api/v1/compare/overlay/?images={shown},{hidden}"
    assert (client.get(overlay).status_code, curator_client.get(overlay).status_code) == (404, 200)


def test_mutants_are_shown_only_when_asked_for_and_then_named(client, banded):
    mutant = banded("a", 5, genotype="twi-", simulated=True)
    assert table(client, "gene=a") == []
    assert table(client, "gene=a&genotype=any") == [("Stage 5", [mutant])]
    page = client.get("/compare/?gene=a&genotype=any").text
    assert "twi-, RNA in situ" in page
    assert page.count(">simulated<") == 2  # the image, and the overlay


def test_the_queries_do_not_grow_with_the_rows(client, banded):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/compare/?gene=a&gene=b")
        return len(captured)

    banded("a", 5)
    banded("b", 5)
    few = queries()
    for stage in range(6, 10):
        banded("a", stage)
    assert queries() == few
