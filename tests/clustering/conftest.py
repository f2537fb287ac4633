from tests.clustering.fixtures import lab, run  # noqa: F401
