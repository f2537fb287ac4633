from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip
from staging.evaluation import Report, Verdict, evaluate
from staging.stager import Assessment
from staging.training import Example


def figures(report):
    return {(row["section"], row["measure"]): row["value"] for row in report.rows()}


def verdict(truth, stage, confidence):
    found = Assessment(Flip.NONE, Flip.NONE, (1, 0, 0, 0), (), 1, stage=stage, confidence=confidence)
    choices = np.full((1, 5, 7), truth, np.int8)
    choices[0, 0, 0] = 3  # the SVM trained on half the images is always wrong
    example = Example(np.empty(0), truth, "gene", fold=0)
    return Verdict(example, found, found, found, choices, (truth,) * 4, truth)


def test_the_figures_of_a_report_worked_by_hand():
    report = Report([verdict(9, 9, 1.0), verdict(9, 9, 1.0), verdict(9, 10, 0.6), verdict(12, None, None)])
    found = figures(report)
    assert (found["Stage", "exact"], found["Stage", "within one"]) == ("50.0%", "75.0%")
    assert (found["By stage", "stage 9"], found["By stage", "stage 4"]) == ("66.7%", "no images")
    assert found["Orientation and scope", "lateral frames turned away"] == "25.0%"
    assert found["Confidence", "exact, most confident 70%"] == "66.7%"
    assert found["Confidence", "calibration error"] == "0.150"
    assert (found["Single models", "SVM"], found["Single models", "trained on 50%"]) == ("80.0%", "85.7%")
    assert [found["Disagreement between algorithms", f"trained on {r}%"] for r in (50, 60)] == [
        "100.0%",
        "0.0%",
    ]
    assert np.argwhere(report.confusion()).tolist() == [[6, 6], [6, 7], [9, 15]]
    assert Image.open(BytesIO(report.confusion_png())).format == "PNG"


def test_a_fold_is_judged_by_models_that_never_saw_it(examples):
    """Fold 0 is labelled backwards, so only models that never saw it find the painted stages."""
    folded = [replace(each, fold=index % 5) for index, each in enumerate(examples)]
    lying = [replace(each, stage=20 - each.stage) if each.fold == 0 else each for each in folded]
    steps = []
    report = evaluate(lying, partitions=1, folds=[0], progress=lambda *step: steps.append(step))
    assert np.mean([each.automatic.stage == 20 - each.example.stage for each in report.verdicts]) > 0.7
    assert figures(report)["Stage", "images"] == "15"
    assert steps[-1] == (len(steps), len(steps))


@pytest.mark.parametrize(
    ("fold_of", "folds", "message"),
    [
        (lambda index: None, [7], "no image is in fold 7. The folds are 0, 1, 2, 3, 4"),
        (lambda index: index % 2, None, "is in two folds"),
        (lambda index: index % 5 or None, None, "has no fold"),
        (lambda index: 0, None, "without fold 0, too few labels"),
    ],
)
def test_unusable_folds_are_refused(examples, fold_of, folds, message):
    with pytest.raises(InputError, match=message):
        evaluate([replace(each, fold=fold_of(index)) for index, each in enumerate(examples)], folds=folds)
