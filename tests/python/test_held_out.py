"""Validation sets, groups, time order, splitters, lists of strengths and other criteria."""

import json
import subprocess

import numpy as np
import pandas
import pyarrow
import pytest
from sklearn import metrics, model_selection
from sklearn.base import clone

import descend
from descend import DataWarning, InputError, SGDClassifier, SGDRegressor
from mpi import PROGRAM

ALPHAS = [1e-3, 0.03, 1.0]


def patients(count=40, visits=8):
    """Each patient's rows are alike and share a label, which nothing else predicts."""
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(count), visits)
    X = rng.normal(size=(count, 50))[patient] + 0.1 * rng.normal(size=(len(patient), 50))
    frame = pandas.DataFrame(X).add_prefix("x")
    return frame.assign(patient=[f"p{each}" for each in patient], y=np.where(patient % 2, "a", "b"))


def path_of(model, key="loss"):
    return [trial[key] for trial in model.summary_["cv"]["path"]]


def refusal(*arguments):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("alpha", [None, "cv"])
@pytest.mark.filterwarnings("ignore:no weights improved")
def test_groups_are_held_out_whole_from_arrays_frames_streams_and_files(alpha, program, tmp_path):
    frame = patients()
    X, y, groups = frame.filter(like="x").to_numpy(), frame.y, frame.patient
    model = SGDClassifier(alpha=alpha)
    assert min(path_of(model.fit(X, y))) < 0.1
    expected = path_of(model.fit(X, y, groups=groups))
    assert min(expected) > 0.5
    for trained, held_out in model.folds(X, y, groups=groups):
        assert not set(groups[trained]) & set(groups[held_out])
        assert y[held_out].value_counts().tolist() == [32, 32]

    stream = pyarrow.Table.from_pandas(frame).to_reader(100)
    for rows in (frame, stream):
        model.fit(rows, "y", groups="patient")
        assert path_of(model) == pytest.approx(expected, rel=1e-3)
        assert model.n_features_in_ == 50
    frame.assign(patient=frame.patient.where(frame.index < 99, frame.patient.str.upper())).to_csv(
        tmp_path / "rows.csv", index=False
    )
    train = ["train", tmp_path / "rows.csv", "--target", "y", "--group", "patient"]
    fit = json.loads(program(*train, "--alpha", alpha or "auto", "--json", "-o", tmp_path / "m"))
    assert (fit["alpha"], fit["cv"]["held_out_by"]) == (model.alpha_, "whole groups")
    assert len(descend.load(tmp_path / "m").predict(frame.filter(like="x"))) == len(frame)


def test_groups_and_time_order_also_hold_for_early_stopping_and_sweeps(program, tmp_path):
    frame = patients()
    stopped = SGDClassifier(early_stopping=True, validation_fraction=0.25)
    summary = stopped.fit(frame, "y", groups="patient").summary_
    assert (summary["validation"]["rows"], summary["rows"]) == (80, 240)
    assert summary["validation"]["log_loss"] > 0.5
    settings = {"batch_sizes": [8], "eta0s": [0.1], "seeds": [0], "groups": "patient"}
    for cv in (None, 4):
        assert descend.sweep(frame, "y", cv=cv, **settings).runs.validation_accuracy.mean() < 0.8

    step = pandas.DataFrame({"x": np.arange(100) % 7, "y": 10.0 * (np.arange(100) >= 80)})
    step.to_csv(tmp_path / "rows.csv", index=False)
    train = ["train", tmp_path / "rows.csv", "--target", "y", "--validation-fraction", 0.2]
    scores = json.loads(program(*train, "--ordered", "--loss", "squared_error", "--json"))
    assert scores["validation"]["mse"] == 100


def test_time_order_reports_the_loss_that_later_rows_get():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 20)).cumsum(axis=0), rng.normal(size=900).cumsum()
    shuffled, ordered = (
        SGDRegressor(alpha="cv", ordered=order).fit(X[:600], y[:600]) for order in (False, True)
    )
    later = [np.mean((m.predict(X[600:]) - y[600:]) ** 2) / 2 for m in (shuffled, ordered)]
    assert later[0] > 5 * min(path_of(shuffled))
    assert later[1] < min(later[0], 3 * min(path_of(ordered)))
    expected = model_selection.TimeSeriesSplit().split(X[:600])
    for ours, theirs in zip(ordered.folds(X[:600], y[:600]), expected, strict=True):
        assert [side.tolist() for side in ours] == [side.tolist() for side in theirs]


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(12),
        model_selection.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        model_selection.TimeSeriesSplit(3, gap=5),
        model_selection.GroupKFold(3),
        model_selection.LeaveOneOut(),
        [(np.arange(40), np.arange(40, 60))],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter_gives_the_losses_of_a_loop_over_it(regression, cv, loss):
    X, y = (each[:60] for each in regression)
    model = SGDRegressor(alpha=ALPHAS, cv=cv, gap=1e-10)
    if loss == "log_loss":
        model, y = SGDClassifier(alpha=ALPHAS, cv=cv, gap=1e-10), np.digitize(y, [6, 8])
    groups = np.arange(60) // 4
    model.fit(X, y, groups=groups)
    assert path_of(model, "alpha") == ALPHAS[::-1]
    for alpha, found in zip(ALPHAS[::-1], path_of(model), strict=True):
        losses = []
        for trained, rows in model_selection.check_cv(cv).split(X, y, groups):
            refit = clone(model).set_params(alpha=alpha, cv=5).fit(X[trained], y[trained])
            if loss == "log_loss":
                losses += list(-refit.predict_log_proba(X[rows])[np.arange(len(rows)), y[rows]])
            else:
                losses += list((refit.predict(X[rows]) - y[rows]) ** 2 / 2)
        assert found == pytest.approx(np.mean(losses), rel=2e-4)
    assert model.alpha_ == ALPHAS[::-1][np.argmin(path_of(model))]


@pytest.mark.parametrize(("criterion", "scoring"), [("accuracy", "accuracy"), ("auc", "roc_auc")])
def test_a_strength_can_be_chosen_by_a_score(regression, criterion, scoring):
    X, y = regression[0], regression[1] + np.random.default_rng(1).normal(size=400) > 10
    model = SGDClassifier(alpha=ALPHAS, choose_by=criterion).fit(X, y)
    peer = model_selection.GridSearchCV(
        SGDClassifier(), {"alpha": ALPHAS[::-1]}, scoring=scoring, cv=model.folds(X, y)
    ).fit(X, y)
    assert path_of(model, "score") == pytest.approx(peer.cv_results_["mean_test_score"], abs=1e-6)
    assert path_of(model, "score")[ALPHAS[::-1].index(model.alpha_)] == max(path_of(model, "score"))
    default = SGDClassifier(choose_by=criterion).fit(X, y)
    assert max(path_of(default, "score")) >= peer.best_score_ - 0.005


def test_a_validation_set_chooses_and_is_not_trained_on(classification):
    X, y = classification
    model = SGDClassifier(alpha=ALPHAS).fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    fits = [SGDClassifier(alpha=alpha).fit(X[:100], y[:100]) for alpha in ALPHAS[::-1]]
    losses = [metrics.log_loss(y[100:], fit.predict_proba(X[100:])) for fit in fits]
    assert path_of(model) == pytest.approx(losses, rel=1e-3)
    np.testing.assert_array_equal(model.coef_, fits[np.argmin(losses)].coef_)
    assert model.summary_["validation"]["log_loss"] == pytest.approx(min(losses))

    stopped = SGDClassifier(early_stopping=True, max_iter=500)
    stopped.fit(X[:100], y[:100], X_val=X[100:], y_val=2 - y[100:])
    assert stopped.summary_["rows"] == 100
    assert stopped.n_iter_ < 10
    with pytest.warns(DataWarning, match="1 rows of y_val had a label that the model lacks"):
        model.fit(X[:100], y[:100], X_val=X[100:], y_val=[7, *y[101:]])
    assert path_of(model) == pytest.approx(losses, rel=0.02)


def test_a_validation_file_gets_the_messages_of_a_test_file(program, tmp_path):
    frame = patients().drop(columns="patient")
    frame[:100].to_csv(tmp_path / "train.csv", index=False)
    train = ["train", tmp_path / "train.csv", "--target", "y"]
    other = tmp_path / "other.csv"
    frame[100:].assign(y=["new", *frame.y[101:]]).iloc[:, ::-1].to_csv(other, index=False, sep=";")
    fit = json.loads(program(*train, "--validation", other, "--test", other, "--json"))
    for score in ("rows", "accuracy", "log_loss"):
        assert fit["validation"][score] == pytest.approx(fit["test"][score], rel=1e-5)
    assert fit["cv"]["held_out_by"] == "the validation set"
    text = program(*train, "--validation", other, "--test", other)
    assert text.count('1 had a label that the model lacks, and count as wrong: "new"') == 2

    for wrong in (frame.drop(columns="x3"), frame.drop(columns="y"), frame.assign(x3="word")):
        wrong.to_csv(other, index=False)
        assert refusal(*train, "--validation", other) == refusal(*train, "--test", other)
    frame.assign(y="new").to_csv(other, index=False)
    assert '"new" is not among a, b' in refusal(*train, "--validation", other)
    assert "would overwrite --validation" in refusal(*train, "--validation", other, "-o", other)
    assert "decimal mark" in refusal(*train, "--alpha", "0,001")
    assert "is no feature" in refusal(*train, "--group", "y")


@pytest.mark.parametrize(
    ("parameters", "arguments", "cause"),
    [
        ({"choose_by": "auc"}, {}, "needs two classes"),
        ({"alpha": [0.1, -1]}, {}, "alpha must be 0 or more"),
        ({"alpha": []}, {}, "a list of numbers"),
        ({"alpha": [1, 2], "penalty": None}, {}, "cannot go with penalty"),
        ({}, {"groups": np.zeros(400)}, "too few groups"),
        ({}, {"groups": np.zeros(3)}, "400 rows but 3 groups"),
        ({"ordered": True}, {"groups": np.arange(400) % 9}, "groups that begin in later rows"),
        ({"cv": [([0, 1], [400])]}, {}, "names row 400"),
        ({"cv": [([0, 1], [1])]}, {}, "both trains on row 1"),
        ({"cv": []}, {}, "no splits"),
        ({}, {"X_val": np.ones((2, 5))}, "needs both"),
        ({}, {"X_val": np.ones((2, 4)), "y_val": [0, 1]}, "validation set: X has 4 features"),
        ({}, {"X_val": np.full((2, 5), np.nan), "y_val": [0, 1]}, "finite"),
        ({}, {"X_val": np.ones((2, 5)), "y_val": ["x", "y"]}, "no label that the model has"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(classification, parameters, arguments, cause):
    with pytest.raises(InputError, match=cause):
        SGDClassifier(**parameters).fit(*classification, **arguments)


def test_the_size_of_the_training_weights_does_not_reach_the_validation_loss(classification):
    X, y = classification
    plain, weighted = (
        path_of(SGDClassifier().fit(X[:99], y[:99], sample_weight=w, X_val=X[99:], y_val=y[99:]))
        for w in (None, np.full(99, 0.01))
    )
    assert weighted == pytest.approx(plain, rel=1e-3)


def test_a_splitter_leaves_groups_to_early_stopping_and_gives_its_own_folds():
    frame = patients()
    model = SGDClassifier(cv=model_selection.GroupKFold(3), early_stopping=True)
    assert model.fit(frame, "y", groups="patient").summary_["validation"]["log_loss"] > 0.5
    assert len(SGDClassifier(cv=model.cv, alpha=0.1).folds(frame, "y", groups="patient")) == 3


def test_a_date_can_be_the_group_of_a_stream():
    frame = patients()
    frame["patient"] = pandas.to_datetime(frame.patient.str[1:].astype(int), unit="D")
    stream = pyarrow.Table.from_pandas(frame).to_reader(100)
    assert min(path_of(SGDClassifier().fit(stream, "y", groups="patient"))) > 0.5
