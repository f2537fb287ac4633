"""Simulated examples, and a model trained on them, made once for all the tests."""

from functools import cache

from flyexpress.anatomy.training import Example, train
from flyexpress.catalog.stages import StageRange
from flyexpress.imaging.frames import to_grey
from flyexpress.imaging.stain import extract_stain
from staging.simulation import simulate
from staging.stager import SHIPPED, Stager


@cache
def examples(count=150, seed=0):
    return tuple(
        Example(to_grey(each.frame), each.stage, StageRange.of(each.stage), each.terms, each.gene, each.gene)
        for each in simulate(Stager.load(SHIPPED), count, seed)
    )


def unseen():
    return examples(50, seed=1)


def in_two_folds():
    """Each pattern has one gene in each."""
    return [Example(**vars(each) | {"fold": row // 50}) for row, each in enumerate(examples()[:100])]


@cache
def annotator():
    return train(examples(), data="simulated", credit="invented patterns")


def describe(model, frames, stages):
    return model.describe(frames, [extract_stain(frame) for frame in frames], [stages] * len(frames))
