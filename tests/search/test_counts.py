import pytest
from django.contrib.auth.models import AnonymousUser

from flyexpress.catalog.models import Collection
from search.options import Options
from search.services import similar_images
from search.stored import stored_query
from tests.embryos import add_images, simulated


@pytest.mark.django_db(transaction=True)
def test_the_number_searched_follows_each_commit():
    def searched():
        query, options = stored_query(first.pk, None), Options.parse({"stage": "any"})
        return similar_images(query=query, options=options, viewer=AnonymousUser()).searched

    first, *_ = add_images(simulated()[:3])
    assert (searched(), searched()) == (2, 2)
    add_images(simulated()[3:5], collection="more")
    assert searched() == 4
    Collection.objects.filter(name="more").update(public=False)
    assert searched() == 2
