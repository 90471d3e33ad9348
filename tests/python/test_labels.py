"""Labels keep their type and spelling, and frames of any kind are read by name."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel

import descend
from descend import SGDClassifier, SGDRegressor

X = pd.DataFrame({"x": np.arange(20.0)})


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([1.0, 2.0]),
        np.array([1, 2], np.float32),
        np.array([3, 200], np.uint8),
        np.array([2**53, 2**53 + 1]),
        np.array([9, 2**64 - 1], np.uint64),
        np.array(["1.1", "1.10"]),
        np.array(["00501", "501"]),
        np.array(["EU", "NA"], object),
        np.array([b"a", b"b"]),
        np.array(["2024-01-31", "2025-02-01"], "datetime64[D]"),
        pd.array([False, True], "boolean"),
        pd.array([2**53, 2**53 + 1], "Int64"),
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["frame", "array"])
def test_labels_come_back_as_they_went_in(classes, rows, program, tmp_path):
    y = classes.repeat(10)
    SGDClassifier().fit(rows, y).save(tmp_path / "model.json")
    loaded = descend.load(tmp_path / "model.json")
    assert loaded.classes_.dtype == getattr(y.dtype, "numpy_dtype", y.dtype)
    assert loaded.predict(rows).tolist() == y.tolist()
    X.assign(target=np.asarray(y).astype(str)).to_csv(tmp_path / "rows.csv", index=False)
    scores = program("evaluate", tmp_path / "model.json", tmp_path / "rows.csv")
    assert scores.startswith("accuracy 1.0000")
    assert "on 20 rows\n" in scores
    assert "lacks" not in scores


def test_a_declared_category_is_never_missing_and_text_keeps_its_zeros():
    frame = pd.DataFrame(
        {"region": pd.Categorical(["NA", "EU"] * 5), "zip": ["01569"] * 5 + ["10001"] * 5}
    )
    with pytest.warns(descend.DataWarning, match="read as codes"):
        fitted = SGDRegressor().fit(frame, [1.0, 0.0] * 5)
    assert fitted.coef_names_ == ["region=EU", "region=NA", "zip=01569", "zip=10001"]
    assert_allclose(fitted.predict(frame.astype(str))[:2], [1, 0], atol=1e-4)


def test_the_program_takes_any_spelling_of_a_frames_booleans(program, tmp_path):
    fitted = SGDRegressor().fit(pd.DataFrame({"new": [True, False] * 5}), [3.0, 1.0] * 5)
    fitted.save(tmp_path / "model.json")
    (tmp_path / "rows.csv").write_text("new\nTRUE\nfalse\n")
    predicted = program("predict", tmp_path / "model.json", tmp_path / "rows.csv").split()[1:]
    assert_allclose(np.array(predicted, float), [3, 1], atol=1e-4)


@pytest.mark.parametrize("with_pandas", [True, False])
def test_a_polars_frame_is_read_by_name(with_pandas, monkeypatch):
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(size=50), "b": rng.normal(size=50), "town": ["u", "v"] * 25}
    y = columns["a"] + 5 * columns["b"] + [0, 3] * 25
    fitted = SGDRegressor().fit(pd.DataFrame(columns), y)
    expected = fitted.predict(pd.DataFrame(columns))
    if not with_pandas:
        monkeypatch.delitem(sys.modules, "pandas")
    frame = pl.DataFrame(columns)
    assert_array_equal(fitted.predict(frame.select("town", "b", "a")), expected)
    assert_array_equal(
        SGDRegressor().fit(frame, y).predict(frame.select("b", "town", "a")), expected
    )
    with pytest.raises(ValueError, match='needs a column "a"'):
        fitted.predict(frame.rename({"a": "c"}))


def test_feature_selection_says_why_it_cannot_take_a_text_column():
    frame = X.assign(noise=[1.0, 2.0] * 10)
    assert SelectFromModel(SGDRegressor()).fit(frame, X.x).get_support().tolist() == [True, False]
    with pytest.raises(ValueError, match="'town' has several"):
        SelectFromModel(SGDRegressor()).fit(frame.assign(town=["u", "v"] * 10), X.x)


@pytest.mark.filterwarnings("ignore:X has .* missing values")
@pytest.mark.parametrize("kind", ["arrow", "polars"])
def test_other_frames_keep_their_nulls_and_declared_levels(kind):
    cells, levels = ["NA", "EU", None] * 10, ["NA", "EU", "AS"]
    if kind == "arrow":
        frame = pa.Table.from_pandas(pd.DataFrame({"region": pd.Categorical(cells, levels)}))
    else:
        frame = pl.DataFrame({"region": pl.Series(cells, dtype=pl.Enum(levels))})
    fitted = SGDRegressor().fit(frame, [0.0, 1.0, 5.0] * 10)
    assert fitted.coef_names_ == ["region=AS", "region=EU", "region=NA"]
    assert_allclose(fitted.predict(frame)[:3], [0, 1, 5], atol=1e-3)


def test_a_frame_with_a_stray_numbered_column_is_still_read_by_name():
    frame = X.assign(b=[1.0, 2.0] * 10)
    fitted = SGDRegressor().fit(frame, X.x)
    with pytest.raises(ValueError, match='needs a column "x"'):
        fitted.predict(frame[["b", "x"]].set_axis(["b", 0], axis=1))
    assert SGDClassifier().fit(X, (X.x > 9).astype("category")).classes_.dtype == bool
