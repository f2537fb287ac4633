from dataclasses import replace

import numpy as np
import pytest

from flyexpress.anatomy import training
from flyexpress.anatomy.crossvalidation import Trial, folds_of, predicted_stages
from flyexpress.errors import InputError
from tests.anatomy import simulated


def test_dealt_folds_keep_each_group_whole():
    folds = folds_of(simulated.examples()).reshape(-1, 10)
    assert not np.ptp(folds, axis=1).any()
    assert np.bincount(folds[:, 0]).tolist() == [3] * 5


@pytest.mark.parametrize(("fold", "message"), [(None, "has no fold"), (1, "is in two folds")])
def test_folds_that_would_leak_are_refused(fold, message):
    examples = simulated.in_two_folds()
    examples[13] = replace(examples[13], fold=fold)
    with pytest.raises(InputError, match=f'"{examples[13].group}" {message}'):
        folds_of(examples)


def test_one_fold_leaves_nothing_to_train_on():
    with pytest.raises(InputError, match="with fold 0 left out, too few labels"):
        Trial.of(simulated.in_two_folds()[:50])


def test_no_model_is_shown_the_fold_that_it_judges_even_without_its_terms(monkeypatch):
    examples = [
        replace(each, terms=each.terms * bool(row % 7)) for row, each in enumerate(simulated.in_two_folds())
    ]
    shown, parameters = [], simulated.annotator().parameters
    monkeypatch.setattr(training, "fit", lambda own, tick: (shown.append(own) or parameters, {}))
    trial = Trial.of(examples)
    judged = [{trial.judged[row].fold for row in rows} for _, rows, _ in trial.annotators(lambda: None)]
    assert judged == [{0}, {1}]
    assert [{each.fold for each in own} for own in shown] == [{1}, {0}]


def test_a_frame_that_cannot_be_staged_may_be_at_any_stage():
    assert predicted_stages([np.full((32, 80), 255, np.uint8)]) == [()]
