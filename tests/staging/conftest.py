import pytest

from staging.simulation import simulate
from staging.stager import SHIPPED, Stager
from staging.training import Example, train


@pytest.fixture(scope="session")
def shipped():
    return Stager.load(SHIPPED)


@pytest.fixture(scope="session")
def embryos(shipped):
    """Simulated embryos that no model here was trained on."""
    return list(simulate(shipped, 50, seed=1))


@pytest.fixture(scope="session")
def examples(shipped):
    """Five simulated embryos of each stage, in 25 groups."""
    simulated = list(simulate(shipped, 200))
    chosen = [each for stage in range(3, 18) for each in [e for e in simulated if e.stage == stage][:5]]
    return [Example(each.frame, each.stage, f"gene {index % 25}") for index, each in enumerate(chosen)]


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    return tmp_path_factory.mktemp("checkpoints")


@pytest.fixture(scope="session")
def trained(examples, checkpoints):
    return train(examples, partitions=1, data="simulated", credit="nobody", checkpoints=checkpoints)
