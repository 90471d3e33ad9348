import html
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import descend
from descend import SGDClassifier, SGDRegressor

GRID = {"batch_sizes": [4, 64, "full"], "eta0s": np.array([0.05, 0.5, 50]), "seeds": range(2)}


def test_the_tables_hold_every_run_and_the_best_one_can_be_repeated(regression):
    estimator = SGDRegressor(max_iter=30)
    result = descend.sweep(*regression, estimator, **GRID)
    assert not hasattr(estimator, "coef_")
    assert result.table.index.tolist() == [4, 64, 400]
    assert result.table.score.min() > 0.99
    assert len(result.runs) == 3 * (2 * 2 + 1)  # No seed changes a full batch.
    assert ((result.runs.status == "diverged") == (result.runs.eta0 == 50)).all()
    best = result.best_estimator_
    assert best.get_params() == estimator.get_params() | result.best_params_
    assert_allclose(clone(best).fit(*regression).coef_, best.coef_, rtol=1e-5)


def test_the_report_shows_in_a_notebook_and_survives_pickling(regression, tmp_path):
    result = pickle.loads(pickle.dumps(descend.sweep(*regression, batch_sizes=[8, 64])))
    result.save_report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<svg" in report
    assert report in html.unescape(result._repr_html_())
    assert repr(result.best_estimator_) in repr(result)
    assert result.best_estimator_.score(*regression) > 0.99


def test_classes_keep_their_names(classification):
    X, y = classification[0], np.array(["low", "mid", "top"])[classification[1]]
    estimator = SGDClassifier(max_iter=20, class_weight={"mid": 2})
    result = descend.sweep(X, y, estimator, batch_sizes=[16], seeds=[0], cv=3)
    assert set(result.runs.fold) == {0, 1, 2}
    assert result.best_estimator_.score(X, y) > 0.9
    assert "mid=2" in result.html
    chosen = descend.sweep(X, classification[1] // 2, batch_sizes=[64], seeds=[0])
    assert isinstance(chosen.best_estimator_, SGDClassifier)


def test_varied_parameters_keep_their_python_names(regression):
    vary = {"optimizer": ["sgd", "adam"], "learning_rate": ("linear", "cosine")}
    estimator = SGDRegressor(max_iter=10, momentum=0.5)
    result = descend.sweep(*regression, estimator, batch_sizes=[8, 64], seeds=[0], vary=vary)
    assert result.table.index.names == ["optimizer", "learning_rate", "batch_size"]
    assert len(result.table) == 8
    assert set(result.runs.learning_rate) == {"linear", "cosine"}
    assert [variant["optimizer"] for variant in result.variants] == ["sgd", "sgd", "adam", "adam"]
    quickest = result.table.seconds_to_target.idxmin()
    assert quickest == tuple(result.fastest_params_[name] for name in result.table.index.names)
    best = result.best_estimator_
    assert_allclose(clone(best).fit(*regression).coef_, best.coef_, rtol=1e-5)


def test_there_is_no_best_where_all_diverge(regression):
    result = descend.sweep(*regression, batch_sizes=[8], eta0s=[99])
    assert (result.best_estimator_, result.best_params_) == (None, {})
    assert any("Try lower eta0s" in note for note in result.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batch_sizes": [0]}, "batch_sizes must each be"),
        ({"eta0s": ["fast"]}, "eta0s must be a list of numbers"),
        ({"cv": 2, "validation_fraction": 0.2}, "give cv or validation_fraction, not both"),
        ({"vary": {"alpha": [0.1, 1]}}, "vary cannot take alpha: it changes the objective"),
        ({"vary": {"optimizer": "adam"}}, "vary must be a dictionary of lists"),
        ({"estimator": "huber"}, "estimator must be one of descend's"),
    ],
)
def test_a_bad_argument_is_named(regression, arguments, message):
    with pytest.raises(ValueError, match=message):
        descend.sweep(*regression, **arguments)
