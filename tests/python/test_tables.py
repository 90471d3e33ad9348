"""Data frames, and models that pass between Python and the program."""

import io
import json
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import descend
from descend import DataWarning, SGDClassifier, SGDRegressor

pytestmark = pytest.mark.filterwarnings("ignore:X has .* missing values:descend.DataWarning")

FEATURES = ["size", "town", "store", "new"]


@pytest.fixture
def table(tmp_path):
    """Numbers and text with gaps, a category that looks like a number, and booleans."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": rng.normal(100, 20, 300).round(1),
            "town": rng.choice(["Åre", "Bath, UK", "Cork"], 300),
            "store": rng.choice([7, 12, 30], 300),
            "new": rng.random(300) < 0.4,
        }
    )
    frame["price"] = frame["size"] + 30 * (frame.town == "Cork") - 20 * (frame.store == 12)
    frame["kind"] = np.where(frame.price > 115, "dear", np.where(frame.price > 90, "fair", "cheap"))
    frame.loc[::17, "size"] = np.nan
    frame.loc[::23, "town"] = None
    text = frame.to_csv(index=False).replace("True", "true").replace("False", "false")
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return pd.read_csv(tmp_path / "table.csv")


def predicted_by(program, *arguments):
    return pd.read_csv(io.StringIO(program("predict", *arguments)))


def test_the_programs_model_predicts_alike_in_python(table, program, tmp_path):
    data, model = tmp_path / "table.csv", tmp_path / "model.json"
    columns = ["--target", "kind", "--ignore", "price", "--categorical", "store"]
    program("train", data, *columns, "--epochs", 20, "-o", model)
    expected = predicted_by(program, model, data, "--proba")
    loaded = pickle.loads(pickle.dumps(descend.load(model)))
    assert loaded.feature_names_in_.tolist() == FEATURES
    assert loaded.coef_names_[:2] == ["size", "town=Bath, UK"]
    for X in (
        table,
        table[FEATURES[::-1]],
        table.convert_dtypes(),
        table.astype({"store": float, "town": "category"}),
        table[FEATURES].to_numpy(),
    ):
        assert_allclose(loaded.predict_proba(X), expected.iloc[:, 1:], rtol=1e-9)
        assert loaded.predict(X).tolist() == expected.prediction.tolist()
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == model.read_text()


@pytest.mark.parametrize(
    ("estimator", "target"), [(SGDRegressor, "price"), (SGDClassifier, "kind")]
)
def test_a_frames_model_finds_its_columns_in_the_program(
    table, program, tmp_path, estimator, target
):
    X = table[["store", "town", "size"]].astype({"store": "category"})
    fitted = estimator(max_iter=20).fit(X, table[target], sample_weight=1 + table.new)
    fitted.save(tmp_path / "model.json")
    files = tmp_path / "model.json", tmp_path / "table.csv"
    assert predicted_by(program, *files).prediction.tolist() == pytest.approx(
        fitted.predict(X).tolist()
    )
    score = fitted.score(X, table[target])
    assert score > 0.8
    scores = json.loads(program("evaluate", *files, "--json"))
    assert scores.get("r2", scores.get("accuracy")) == pytest.approx(score)


@pytest.mark.parametrize("classes", [[-3, 0, 10], [1.0, 2.0, 4.0], ["x", "y", "z"]])
def test_an_arrays_model_is_the_programs_own(classification, program, tmp_path, classes):
    X, y = classification[0], np.array(classes)[classification[1]]
    fitted = SGDClassifier(max_iter=5, precision="f64").fit(X, y)
    fitted.save(tmp_path / "model.json")
    assert_array_equal(descend.load(tmp_path / "model.json").predict(X), fitted.predict(X))
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    predicted = predicted_by(program, tmp_path / "model.json", tmp_path / "data.csv")
    assert_array_equal(predicted.prediction, fitted.predict(X))
    options = ["--target", "y", "--loss", "log_loss", "--epochs", 5, "--precision", "f64", "--json"]
    trained = json.loads(program("train", tmp_path / "data.csv", *options))
    assert_allclose(trained["coef"], fitted.coef_, rtol=1e-9)


def test_a_frame_of_numbers_fits_as_its_array_does(regression):
    X, y = regression
    frame = pd.DataFrame(X, columns=["a", "b", "c", "target", "sample_weight"])
    fitted = SGDRegressor().fit(frame, y, sample_weight=y**2)
    assert_allclose(fitted.coef_, SGDRegressor().fit(X, y, sample_weight=y**2).coef_, rtol=1e-6)
    assert_allclose(fitted.predict(X), fitted.predict(frame))
    as_text = SGDRegressor().fit(frame.astype({"b": str}), y, sample_weight=y**2)
    assert_array_equal(as_text.coef_, fitted.coef_)
    X[0] = np.nan
    assert fitted.predict(X)[0] == pytest.approx(fitted.predict([frame.mean()])[0], abs=0.05)
    assert not hasattr(fitted.fit(X[1:], y[1:]), "feature_names_in_")


def test_partial_fit_keeps_the_first_calls_encoding(table):
    learner = SGDRegressor().partial_fit(table[FEATURES], table.price)
    names = learner.coef_names_
    for _ in range(5):
        learner.partial_fit(table[FEATURES[::-1]], table.price, sample_weight=2)
    assert learner.coef_names_ == names
    assert learner.score(table, table.price) > 0.7


def test_what_was_mended_is_reported_at_the_callers_line(table):
    with pytest.warns(DataWarning, match="X has 32 missing values") as caught:
        fitted = SGDRegressor(max_iter=1).fit(table[FEATURES], table.price)
    assert caught[0].filename == __file__
    with pytest.warns(DataWarning, match="X has 3 values that training did not see"):
        fitted.predict(table[1:4].assign(town="Oslo"))


def test_a_bad_column_is_named(table):
    X, y = table[FEATURES], table.price
    fitted = SGDRegressor(max_iter=1).fit(X, y)
    for bad, message in [
        (X.drop(columns="town"), 'the model needs a column "town"'),
        (X.assign(size="big"), 'row 1, column "size": "big" is not a number'),
        (X.assign(size=np.inf), 'row 1, column "size"'),
        (pd.concat([X, X], axis=1), "several columns named 'size'"),
        (np.zeros((2, 6)), "X has 6 features, but SGDRegressor is expecting 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.predict(bad)


def test_file_errors_are_ordinary_ones(regression, tmp_path):
    with pytest.raises(FileNotFoundError):
        descend.load(tmp_path / "absent.json")
    (tmp_path / "other.json").write_bytes(b"\xff{}")
    with pytest.raises(ValueError, match=r"other\.json"):
        descend.load(tmp_path / "other.json")
    with pytest.raises(OSError, match="absent"):
        SGDRegressor(max_iter=1).fit(*regression).save(tmp_path / "absent" / "model.json")


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["classification.py", str(tmp_path / "model.json")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "classification.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.93
    assert descend.load(tmp_path / "model.json").feature_names_in_[0] == "mean radius"
