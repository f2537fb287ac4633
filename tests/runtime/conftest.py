import pytest

from tests.runtime import services


@pytest.fixture(scope="package")
def new_database():
    with services.postgres() as maker:
        yield maker


@pytest.fixture(scope="package")
def buckets(tmp_path_factory):
    """The folder behind the bucket `embryos`, and the variables that reach it."""
    folder = tmp_path_factory.mktemp("s3")
    with services.bucket(folder) as variables:
        yield folder / "buckets/embryos", variables
