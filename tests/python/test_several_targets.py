"""Several targets and labels in one estimator: its input, predictions, scores and files."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score

import descend
from descend import InputError, SGDClassifier, SGDRegressor

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAMES = ["price", "=rent", "age"]


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)) * [1, 10, 0.1, 1] + [0, 5, 0, 100]
    Z = (X - X.mean(0)) / X.std(0)
    return X, (Z @ rng.normal(size=(4, 3)) + rng.normal(size=(300, 3))) * [1, 50, 0.1] + [0, 9, 1]


@pytest.fixture
def labels(numbers):
    X, Y = numbers
    return X, (np.quantile(Y, 0.6, axis=0) < Y).astype(np.int32)


def with_gaps(Y):
    return np.where(np.random.default_rng(1).random(Y.shape) < 0.2, np.nan, Y)


def table_of(X, Y):
    return pd.DataFrame(np.c_[X, Y], columns=[*"abcd", *NAMES])


@pytest.mark.parametrize("kind", [SGDRegressor, SGDClassifier])
def test_each_row_of_coef_is_that_of_its_own_fit(numbers, labels, kind):
    X, Y = numbers if kind is SGDRegressor else labels
    Y = with_gaps(Y)
    estimator = kind(penalty="l2", alpha=0.01, gap=1e-10, precision="f64")
    fitted = clone(estimator).fit(X, Y)
    assert fitted.coef_.shape == (3, 4)
    assert_array_equal(fitted.alpha_, [0.01] * 3)
    assert fitted.target_names_ == ["y1", "y2", "y3"]
    for k, y in enumerate(Y.T):
        alone = clone(estimator).fit(X[~np.isnan(y)], y[~np.isnan(y)])
        if kind is SGDRegressor:
            assert_allclose(fitted.predict(X)[:, k], alone.predict(X), atol=1e-3 * np.nanstd(y))
        else:
            assert_allclose(fitted.predict_proba(X)[:, k], alone.predict_proba(X)[:, 1], atol=1e-3)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.uint16, np.float16, np.float64])
def test_labels_come_back_in_their_own_type(labels, dtype, tmp_path):
    X, Y = labels
    fitted = SGDClassifier(alpha=0.01).fit(X, Y.astype(dtype))
    fitted.save(tmp_path / "model.json")
    for model in (
        fitted,
        pickle.loads(pickle.dumps(fitted)),
        descend.load(tmp_path / "model.json"),
    ):
        assert model.predict(X).dtype == dtype
        assert_array_equal(model.predict(X), X @ fitted.coef_.T + fitted.intercept_ > 0)
        assert_allclose(model.predict_proba(X), 1 / (1 + np.exp(-fitted.decision_function(X))))
        assert model.score(X, Y) == metrics.accuracy_score(Y, model.predict(X) > 0)


@pytest.mark.parametrize(
    "given_as",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        scipy.sparse.csr_matrix,
        pd.DataFrame,
        lambda Y: np.repeat(Y, 2, axis=1)[:, ::2],
        lambda Y: Y.astype(">i4"),
        lambda Y: pd.DataFrame(Y).astype({0: bool, 1: "Int8", 2: "boolean"}),
        pl.DataFrame,
        lambda Y: pa.table(list(Y.T), names=NAMES),
    ],
)
def test_the_form_of_y_changes_nothing(labels, given_as):
    X, Y = labels
    expected = SGDClassifier(alpha=0.01).fit(X, Y)
    assert_array_equal(SGDClassifier(alpha=0.01).fit(X, given_as(Y)).coef_, expected.coef_)


def test_a_y_of_one_column_is_one_target(numbers):
    X, Y = numbers
    with pytest.warns(match="column-vector"):
        fitted = SGDRegressor().fit(X, Y[:, :1])
    assert fitted.coef_.shape == (4,)
    assert fitted.predict(X).shape == (300,)
    assert SGDRegressor().fit(table_of(X, Y), ["price"]).coef_.shape == (6,)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.table, "stream"])
def test_a_list_names_the_targets(numbers, frame):
    X, Y = numbers[0], with_gaps(numbers[1])
    table = table_of(X, Y).assign(town=np.array(["Ayr", "Ely"])[np.arange(300) % 2], w=2.0)
    estimator = SGDRegressor(penalty="l2", alpha=0.01, precision="f64")
    expected = clone(estimator).fit(table.drop(columns=[*NAMES, "w"]), Y)
    rows = pa.table(table).to_reader(70) if frame == "stream" else frame(table)
    fitted = estimator.fit(rows, NAMES, sample_weight="w")
    assert fitted.target_names_ == NAMES
    assert list(fitted.feature_names_in_) == [*"abcd", "town"]
    batches = pa.table(table).to_reader(70)
    assert_allclose(fitted.predict(batches), expected.predict(table), rtol=1e-3, atol=1e-3)
    assert fitted.score(table, NAMES[::-1]) == pytest.approx(expected.score(table, Y), abs=1e-6)


def test_a_list_of_text_labels_is_no_list_of_names():
    rows = pd.DataFrame({"a": [0.5, 1.5, 0.25, 2.5], "b": [3.0, 1.0, 4.0, 1.5]})
    assert list(SGDClassifier(alpha=1).fit(rows, ["a", "b", "a", "b"]).classes_) == ["a", "b"]


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "quantile"])
def test_each_number_is_scored_on_the_rows_that_have_it(numbers, loss):
    X, Y = numbers[0], with_gaps(np.abs(numbers[1]))
    weights = 1.0 + np.arange(300) % 3
    fitted = SGDRegressor(loss=loss, alpha=0.01).fit(X, Y)
    scores = fitted.evaluate(X, Y, weights)
    for y, predicted, own in zip(Y.T, fitted.predict(X).T, scores["targets"], strict=True):
        has = ~np.isnan(y)
        pair, weighted = (y[has], predicted[has]), {"sample_weight": weights[has]}
        assert own["rows"] == has.sum()
        assert own["r2"] == pytest.approx(metrics.r2_score(*pair, **weighted))
        assert own["mae"] == pytest.approx(metrics.mean_absolute_error(*pair, **weighted))
        if loss == "poisson":
            assert own["d2"] == pytest.approx(metrics.d2_tweedie_score(*pair, power=1, **weighted))
    main = "r2" if loss == "squared_error" else "d2"
    mean = np.mean([own[main] for own in scores["targets"]])
    assert scores[main] == fitted.score(X, Y, weights) == pytest.approx(mean)
    constants = [own["constant"]["mse"] for own in scores["targets"]]
    assert scores["constant"]["mse"] == pytest.approx(np.mean(constants))


def test_an_undefined_score_is_left_out_of_its_mean(labels):
    X, Y = labels
    fitted = SGDClassifier(alpha=0.01).fit(X, Y)
    scores = fitted.evaluate(X, np.c_[Y[:, 0], np.zeros(300), np.full(300, np.nan)])
    first, one_class, absent = scores["targets"]
    assert absent == {"rows": 0, "name": "y3"}
    assert "auc" not in one_class
    auc = metrics.roc_auc_score(Y[:, 0], fitted.decision_function(X)[:, 0])
    assert scores["auc"] == first["auc"] == pytest.approx(auc)
    assert scores["accuracy"] == pytest.approx((first["accuracy"] + one_class["accuracy"]) / 2)


def test_scores_are_the_same_over_several_blocks(numbers):
    X, Y = numbers
    fitted = SGDRegressor(alpha=0.01).fit(X, Y)
    many = fitted.evaluate(np.tile(X, (2400, 1)), np.tile(Y, (2400, 1)))
    for own, once in zip(many["targets"], fitted.evaluate(X, Y)["targets"], strict=True):
        assert own["r2"] == pytest.approx(once["r2"])
        assert own["constant"] == pytest.approx(once["constant"])


def test_top_5_accuracy_is_given_from_10_classes():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 12
    X = rng.normal(size=(12, 3))[y] + rng.normal(size=(600, 3))
    fitted = SGDClassifier(alpha=0.01).fit(X, y + 5)
    expected = metrics.top_k_accuracy_score(y, fitted.decision_function(X), k=5)
    scores = fitted.evaluate(X, y + 5)
    assert scores["top5_accuracy"] == pytest.approx(expected)
    assert scores["constant"]["top5_accuracy"] == pytest.approx(5 / 12)
    assert "top5_accuracy" not in fitted.fit(X, y % 9).evaluate(X, y % 9)


def test_the_program_writes_a_column_for_each_label(labels, program, tmp_path):
    table = table_of(*labels)
    fitted = SGDClassifier(alpha=0.01).fit(table, NAMES)
    fitted.save(tmp_path / "model.json")
    table[list("dcba")].to_csv(tmp_path / "rows.csv", index=False)
    text = program("predict", tmp_path / "model.json", tmp_path / "rows.csv", "--proba")
    written = pd.read_csv(io.StringIO(text))
    assert list(written) == ["price", "'=rent", "age", *(f"proba_{name}" for name in NAMES)]
    assert_array_equal(written.iloc[:, :3], fitted.predict(table))
    assert_allclose(written.iloc[:, 3:], fitted.predict_proba(table), rtol=1e-12)


def test_a_saved_model_of_several_labels_gives_what_it_gave(program, tmp_path):
    path = FIXTURES / "model_v5_targets.json"
    (tmp_path / "rows.csv").write_text("a,b\n0.5,-1\n-2,0.25\n")
    saved = json.loads(path.read_text())
    decisions = np.array([[0.5, -1], [-2, 0.25]]) @ np.transpose(saved["coef"]) + saved["intercept"]
    assert_allclose(descend.load(path).decision_function([[0.5, -1], [-2, 0.25]]), decisions)
    written = pd.read_csv(io.StringIO(program("predict", path, tmp_path / "rows.csv")))
    assert list(written) == ["spam", "urgent"]
    assert_array_equal(written["spam"], np.where(decisions[:, 0] > 0, "yes", "no"))
    assert_array_equal(written["urgent"], decisions[:, 1] > 0)


def test_scikit_learn_validates_several_labels(labels):
    X, Y = labels
    estimator = SGDClassifier(alpha=0.01)
    assert cross_val_score(estimator, X, Y, scoring="roc_auc", cv=2).min() > 0.6
    assert cross_val_predict(estimator, X, Y, method="predict_proba", cv=2).shape == Y.shape


def test_a_validation_set_and_a_splitter_choose_each_strength(numbers):
    X, Y = numbers
    estimator = SGDRegressor(penalty="l2", alpha=[1e-3, 1e3])
    table = table_of(X, Y)
    fitted = clone(estimator).fit(table[:200], NAMES, X_val=table[200:])
    assert_array_equal(fitted.alpha_, [1e-3] * 3)
    scores = fitted.summary_["validation"]["targets"]
    assert [(own["name"], own["rows"]) for own in scores] == [(name, 100) for name in NAMES]
    assert_array_equal(estimator.set_params(cv=KFold(3)).fit(X, Y).alpha_, [1e-3] * 3)


@pytest.mark.parametrize("kind", [SGDRegressor, SGDClassifier])
def test_partial_fit_and_warm_starts_go_on(numbers, labels, kind):
    X, Y = numbers if kind is SGDRegressor else labels
    best = kind(alpha=1e-4).fit(X, Y)
    online = kind(alpha=1e-4)
    for _ in range(30):
        online = pickle.loads(pickle.dumps(online.partial_fit(X, with_gaps(Y))))
    assert online.coef_.shape == (3, 4)
    assert online.score(X, Y) == pytest.approx(best.score(X, Y), abs=0.06)
    warm = clone(best).set_params(warm_start=True).fit(X[:100], Y[:100]).fit(X, Y)
    assert warm.score(X, Y) == pytest.approx(best.score(X, Y), abs=0.02)
    assert warm.partial_fit(X, Y).score(X, Y) == pytest.approx(best.score(X, Y), abs=0.06)


@pytest.mark.parametrize("kind", [SGDRegressor, SGDClassifier])
def test_a_sweep_takes_several_targets(numbers, labels, kind):
    X, Y = numbers if kind is SGDRegressor else labels
    best = descend.sweep(X, Y, batch_sizes=[16], seeds=[0]).best_estimator_
    assert isinstance(best, kind)
    assert best.predict(X).shape == Y.shape


def test_bad_targets_are_named(numbers, labels):
    X, Y = numbers
    fitted = SGDRegressor(warm_start=True).fit(X, Y)
    for call, message in [
        (lambda: SGDClassifier().fit(X, labels[1] * 2), "must be 0 or 1, but column . .* has 2"),
        (lambda: SGDRegressor().fit(X, Y.astype(str) + "x"), "must hold numbers"),
        (lambda: SGDRegressor().fit(X, Y[:-1]), "X has 300 rows, but y has 299"),
        (lambda: SGDRegressor().fit(X, Y * [1, np.inf, 1]), "must be finite"),
        (lambda: SGDRegressor().fit(table_of(X, Y), ["age", "ago"]), "'ago' is not a column"),
        (lambda: SGDRegressor().fit(table_of(X, Y), ["age", "age"]), "'age' is named twice"),
        (lambda: fitted.score(X, Y[:, :2]), "y has 2 columns, but the model has 3 targets"),
        (lambda: fitted.fit(X, Y[:, 0]), "y has 1 column, but the model has 3 targets"),
        (lambda: SGDRegressor().fit(X, Y[:, 0]).partial_fit(X, Y), "the model has one target"),
        (lambda: fitted.score(X, Y * np.nan), "no row with a target"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
