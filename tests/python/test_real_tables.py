"""Dates, amounts, text and streams, from each kind of frame and from the program."""

import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import polars
import pyarrow
import pyarrow.dataset
import pyarrow.parquet
import pytest

import descend
from descend import InputError, SGDClassifier, SGDRegressor

pytestmark = pytest.mark.filterwarnings("ignore::descend.DataWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
HASHING = {"text": ["review"], "cross": [("shop", "size")], "hash_bits": 17}
OPTIONS = ["--target", "y", "--text", "review", "--cross", "shop:size", "--hash-bits", 17]


def orders(rows=600):
    rng = np.random.default_rng(0)
    when = pandas.Timestamp("2023-11-05") + pandas.to_timedelta(rng.integers(0, 3000, rows), "h")
    price = rng.integers(100, 300000, rows) / 100
    words = rng.choice(["Superb", "awful", "fine", "schön", "很好"], (rows, 3))
    frame = pandas.DataFrame(
        {
            "id": [f"order-{row}" for row in range(rows)],
            "when": when.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "day": when.date,
            "price": [f"${value:,.2f}" for value in price],
            "shop": rng.choice(["north", "south", None], rows),
            "size": rng.integers(1, 4, rows),
            "review": [" ".join(row) for row in words],
        }
    )
    frame.loc[3, ["when", "day", "price", "review"]] = None
    signal = price / 1000 + 2 * (when.day_of_week == 5) + 3 * (words == "Superb").any(axis=1)
    return frame.assign(y=signal + 0.1 * rng.normal(size=rows))


def predictions(text):
    return pandas.read_csv(io.StringIO(text)).prediction


@pytest.mark.parametrize("convert", [pandas.DataFrame, polars.from_pandas, pyarrow.table])
def test_python_and_the_program_make_and_use_the_same_model(program, tmp_path, convert):
    frame, table = orders(), tmp_path / "orders.csv"
    frame.to_csv(table, index=False)
    program("train", table, *OPTIONS, "-o", tmp_path / "program.json")
    expected = predictions(program("predict", tmp_path / "program.json", table))
    X = convert(frame)
    with pytest.warns(descend.DataWarning, match=r"identifiers.*text=\['id'\]"):
        model = SGDRegressor(**HASHING).fit(X, "y")
    assert model.score(X, "y") > 0.95
    assert model.feature_names_in_.tolist() == list(frame)[:-1]
    model.save(tmp_path / "python.json")
    for predicted in (
        pickle.loads(pickle.dumps(model)).predict(X),
        descend.load(tmp_path / "program.json").predict(X),
        predictions(program("predict", tmp_path / "python.json", table)),
        model.predict(pandas.read_csv(table).drop(columns="id")),
    ):
        np.testing.assert_allclose(predicted, expected, atol=1e-6)
    assert model.coef_names_[np.argmax(model.coef_)] == "review:superb"


def test_predictions_do_not_depend_on_the_time_zone_or_locale(program, tmp_path, monkeypatch):
    orders().to_csv(table := tmp_path / "orders.csv", index=False)
    summary = program(
        "train", table, *OPTIONS, "-o", tmp_path / "m.json", "--report", tmp_path / "r"
    )
    assert 'left out   "id"' in summary
    assert ">review:superb<" in (tmp_path / "r").read_text()
    expected = program("predict", tmp_path / "m.json", table)
    monkeypatch.setenv("TZ", "XYZ-13")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    assert program("predict", tmp_path / "m.json", table) == expected


def test_a_model_of_format_3_predicts_as_it_did():
    """The sample holds the hash, and how words and dates are read, to what was released."""
    table = pandas.read_csv(FIXTURES / "orders.csv")
    predicted = descend.load(FIXTURES / "model_v3.json").predict(table)
    np.testing.assert_allclose(predicted, table.predicted, rtol=1e-12)


def test_kept_columns_are_copied_as_written_and_stay_text(program, tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text('=id;x;y\n007;-1,50;1\n=1+1;2;2\n"a ""b""; c";3;4\n;;\n')
    program("train", table, "--target", "y", "--ignore", "=id", "-o", tmp_path / "m.json")
    lines = program("predict", tmp_path / "m.json", table, "--keep", "=id,x").splitlines()
    assert [line.rpartition(",")[0] for line in lines] == [
        "'=id,x",
        '007,"-1,50"',
        "'=1+1,2",
        '"a ""b""; c",3',
        ",",
    ]


def test_several_files_give_the_model_of_their_rows(program, tmp_path):
    frame = orders()
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[:100].to_csv(tmp_path / "a.csv", index=False)
    frame[100:].iloc[:, ::-1].to_csv(tmp_path / "b.csv.gz", index=False, sep="\t")
    whole = json.loads(program("train", tmp_path / "all.csv", *OPTIONS, "--json"))
    parts = json.loads(
        program("train", tmp_path / "a.csv", tmp_path / "b.csv.gz", *OPTIONS, "--json")
    )
    np.testing.assert_allclose(parts["coef"], whole["coef"], atol=1e-6)


@pytest.mark.parametrize("kind", ["dataset", "file", "lazy", "reader"])
def test_a_stream_gives_the_model_of_its_rows(tmp_path, kind):
    frame = orders().sort_values("y", ascending=False, ignore_index=True)
    frame = frame.assign(y=np.where(frame.y > 3, "yes", "no"), w=1.0 + frame.index % 3)
    frame.to_parquet(path := tmp_path / "orders.parquet", row_group_size=70)
    stream = {
        "dataset": lambda: pyarrow.dataset.dataset(path),
        "file": lambda: pyarrow.parquet.ParquetFile(path),
        "lazy": lambda: polars.scan_parquet(path),
        "reader": lambda: pyarrow.parquet.read_table(path).to_reader(50),
    }[kind]
    model = SGDClassifier(**HASHING, class_weight={"yes": 2})
    expected = model.fit(frame, "y", sample_weight="w").predict_proba(frame)
    model.fit(stream(), "y", sample_weight="w")
    assert model.classes_.tolist() == ["no", "yes"]
    np.testing.assert_allclose(model.predict_proba(stream()), expected, atol=1e-5)
    with pytest.raises(InputError, match="must name columns"):
        model.fit(stream(), frame.y)


def test_a_stream_trains_out_of_core():
    script = """
import resource, numpy, pyarrow, descend
rng = numpy.random.default_rng(0)
x = rng.normal(size=(50, 10000)).astype("f4")
batch = pyarrow.record_batch([*x, x[0] - x[1]], names=[f"x{j}" for j in range(50)] + ["y"])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
stream = pyarrow.RecordBatchReader.from_batches(batch.schema, [batch] * 150)
model = descend.SGDRegressor(memory="16M").fit(stream, "y")
assert model.summary_["rows"] == 1500000 and abs(model.coef_[1] + 1) < 1e-4
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    assert (
        int(subprocess.check_output([sys.executable, "-c", script])) < 150_000
    )  # The rows are 300 MB.


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_frame_of_plain_numbers_is_its_array(dtype, weighted):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1003, 7)) + 100).astype(dtype)
    y, weights = X @ np.arange(7) + rng.normal(size=1003), np.arange(1003) % 3 if weighted else None
    frame = pandas.DataFrame({f"x{j}": X[:, j] for j in range(7)})
    model = SGDRegressor().fit(frame, y, sample_weight=weights)
    expected = SGDRegressor().fit(X, y, sample_weight=weights).predict(X)
    np.testing.assert_allclose(model.predict(frame[frame.columns[::-1]]), expected, rtol=1e-10)
    filled = model.predict(frame[:1].assign(x6=np.nan))
    np.testing.assert_allclose(
        filled, model.predict(frame[:1].assign(x6=X[:, 6].mean(dtype=float)))
    )


@pytest.mark.parametrize(
    "values",
    [["1.50", "2.25"], ["01569", "02139"], ["123456789012345678", "123456789012345679"]],
)
def test_a_crossed_number_is_the_same_in_a_frame_and_in_a_file(program, tmp_path, values):
    table, model = tmp_path / "t.csv", tmp_path / "m.json"
    rows = [f"{values[r % 2]},{'ab'[r // 2 % 2]},{100 * (r % 4 in (0, 3))}" for r in range(80)]
    table.write_text("\n".join(["u,s,y", *rows]))
    program("train", table, "--target", "y", "--cross", "u:s", "--ignore", "u", "-o", model)
    frame = pandas.read_csv(table)
    np.testing.assert_allclose(descend.load(model).predict(frame), frame.y, atol=1)


def test_a_frames_text_is_read_as_a_files_is():
    rents = pandas.DataFrame({"rent": ["2.312,00 €", "950,50 €", "1.000,00 €"]})
    model = SGDRegressor().fit(rents, [2312, 950.5, 1000])
    assert model.predict(pandas.DataFrame({"rent": ["1.200 €"]})) == pytest.approx([1200])

    levels = pandas.DataFrame({"doors": ["2", "3", "4", "5more"] * 20})
    assert len(SGDRegressor().fit(levels, [1, 2, 4, 3] * 20).coef_) == 4

    codes = pyarrow.table({"zip": ["10001", "10002", "01569", "10001"], "y": [1, 2, 3, 4]})
    with pytest.raises(InputError, match="leading zero"):
        SGDRegressor().fit(codes.to_reader(2), "y")
