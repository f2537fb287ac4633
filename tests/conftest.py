import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one process: those of a file, and all that use Chromium."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(folder if folder == "browser" else f"{folder}.{item.path.stem}")
        )


@pytest.fixture(scope="session")
def real_data():
    """The folder of real public data, which the project may not ship."""
    folder = os.environ.get("FLYEXPRESS_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set FLYEXPRESS_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture
def curator(db):
    """A member of the Curators group, and no superuser."""
    from django.contrib.auth.models import Group, User

    user = User.objects.create_user("curator")
    user.groups.add(Group.objects.get(name="Curators"))
    return user


@pytest.fixture
def curator_client(curator):
    from django.test import Client

    client = Client()
    client.force_login(curator)
    return client
