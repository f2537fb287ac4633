import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.urls import reverse

from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.models import Annotation, Gene, GeneLabel, GeneName, Term, TermLink
from flyexpress.catalog.terms import annotate
from tests.catalog.reference import collection, gene, image_of, load_genes, load_ontology, term


@pytest.fixture(autouse=True)
def labels(db):
    load_genes()
    load_ontology()
    names = ["CG3956", "Dl", "<b>lacZ", "2-Sep"]
    made = {text: label for (text, _), label in labels_for((name, "") for name in names).items()}
    annotate([(made["CG3956"], "13-16", "brain glia"), (made["Dl"], "4-6", "yolk")], collection=collection())
    image_of(made["Dl"], collection())
    return made


def url(model, page="changelist", *args):
    return reverse(f"admin:catalog_{model._meta.model_name}_{page}", args=args)


def listed(client, model, **query):
    return [str(row) for row in client.get(url(model), query).context["cl"].result_list]


@pytest.mark.parametrize(
    ("model", "query", "first"),
    [
        (Gene, "CG3956", "sna"),
        (Gene, "d", "d"),
        (GeneName, "βtub", "betaTub56D"),
        (GeneLabel, "snail", "CG3956"),
        (Term, "glia", "glia"),
        (TermLink, "alpha' lobe", "alpha' lobe is part of embryonic brain"),
        (Annotation, "snail", "CG3956, 13-16: brain glia"),
        (Annotation, "yolk", "Dl, 4-6: yolk"),
    ],
)
def test_every_list_is_searched_and_every_row_opens(
    admin_client, model, query, first, django_assert_max_num_queries
):
    assert listed(admin_client, model, q=query)[0] == first
    assert first in listed(admin_client, model, q=query, o="1")
    assert listed(admin_client, model, q="%'\"\\") == []
    with django_assert_max_num_queries(8):
        assert listed(admin_client, model)
    assert admin_client.get(url(model, "change", model.objects.first().pk)).status_code == 200


def test_waiting_names_come_first_with_their_counts(admin_client):
    rows = admin_client.get(url(GeneLabel)).context["cl"].result_list
    assert rows[3].text == "CG3956"
    assert [(row.image_count, row.annotation_count) for row in rows if row.text == "Dl"] == [(1, 1)]
    assert set(listed(admin_client, GeneLabel, status="waiting")) == {"Dl", "<b>lacZ", "2-Sep"}


def test_a_curator_settles_a_name_from_its_candidates(admin_client, labels):
    page = url(GeneLabel, "change", labels["Dl"].pk)
    shown = admin_client.get(page)
    assert [one.symbol for one in shown.context["adminform"].form.fields["candidate"].queryset] == [
        "Delta",
        "dl",
        "Dl",
    ]
    assert "is a synonym of Delta" in shown.text
    assert "Choose one of the candidates" in admin_client.post(page, {}).text
    assert admin_client.post(page, {"candidate": gene("Delta").pk}).status_code == 302
    assert GeneLabel.objects.filter(text="Dl", gene__symbol="Delta", status="curated").exists()
    assert LogEntry.objects.count() == 1


def test_any_other_gene_can_be_searched_for_and_chosen(admin_client, labels):
    query = {"app_label": "catalog", "model_name": "genelabel", "field_name": "gene", "term": "twist"}
    (found,) = admin_client.get(reverse("admin:autocomplete"), query).json()["results"]
    page = url(GeneLabel, "change", labels["<b>lacZ"].pk)
    assert "<b>lacZ" not in admin_client.get(page).text
    admin_client.post(page, {"other": found["id"]})
    assert GeneLabel.objects.get(text="<b>lacZ").gene.symbol == "twi"


def act(client, model, action):
    client.post(
        url(model), {"action": action, "_selected_action": list(model.objects.values_list("pk", flat=True))}
    )


def test_names_are_kept_and_released_in_bulk(admin_client):
    curated = GeneLabel.objects.filter(status="curated")
    act(admin_client, GeneLabel, "keep_names")
    assert set(curated.values_list("gene__symbol", flat=True)) == {"Dl", "<b>lacZ"}
    act(admin_client, GeneLabel, "leave_to_resolver")
    assert not curated.exists()


def test_annotations_are_added_withdrawn_and_restored_but_not_deleted(admin_client, labels):
    values = {
        "label": labels["Dl"].pk,
        "stage_range": "7-8",
        "term": term("glia").pk,
        "collection": collection().pk,
    }
    assert [admin_client.post(url(Annotation, "add"), values).status_code for _ in range(2)] == [302, 200]
    act(admin_client, Annotation, "withdraw")
    assert Annotation.objects.live().count() == 0
    act(admin_client, Annotation, "restore")
    assert Annotation.objects.live().count() == 3
    assert LogEntry.objects.count() == 7
    assert admin_client.get(url(Annotation, "delete", Annotation.objects.first().pk)).status_code == 403


def test_staff_who_are_not_curators_see_no_private_name_and_settle_nothing(client, labels):
    user = User.objects.create_user("reader", is_staff=True)
    models = [Gene, GeneName, GeneLabel, Term, Annotation]
    user.user_permissions.set(
        Permission.objects.filter(codename__in=[f"view_{one._meta.model_name}" for one in models])
    )
    client.force_login(user)
    for model in models:
        assert listed(client, model, q="<b>lacZ") == listed(client, model, q="yolk") == []
    collection().users.add(user)
    page = url(GeneLabel, "change", labels["Dl"].pk)
    assert client.get(page).status_code == 200
    assert client.post(page, {"candidate": gene("Delta").pk}).status_code == 403
