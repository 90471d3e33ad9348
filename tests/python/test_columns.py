"""One table in every spelling and kind of frame, and columns that are easy to misread."""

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
import pyarrow.parquet
import pytest

import descend
from descend import DataWarning, InputError, SGDClassifier, SGDRegressor

pytestmark = pytest.mark.filterwarnings("ignore::descend.DataWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
ZONES = ["America/Los_Angeles", "Asia/Kolkata", "Australia/Sydney", "UTC"]


def random_table(seed, rows=300):
    rng = np.random.default_rng(seed)

    def seconds(most, unit="s"):
        return pandas.to_timedelta(rng.integers(most, size=rows), unit)

    sold = (pandas.Timestamp("2022-01-01", tz="UTC") + seconds(7e7)).tz_convert(ZONES[seed % 4])
    table = pandas.DataFrame(
        {
            "sold": sold,
            "born": pandas.Timestamp(rng.integers(1925, 1960), 1, 1) + seconds(25_000, "D"),
            "wait": seconds(rng.choice([3000, 400_000])),
            "opens": (pandas.Timestamp(0) + seconds(86_400)).time,
            "age": np.where(rng.random(rows) < 0.1, 9999, rng.integers(18, 80, rows)),
            "price": rng.integers(-50_000, 300_000, rows) / 100,
            "shop": rng.choice(["north", "south east", "west"], rows),
        }
    )
    y = (sold.day_of_week > 4) + table.born.dt.year / 20 + table.wait / table.wait.max()
    table = table.mask(rng.random(table.shape) < 0.03)
    return table.assign(y=y + table.price.fillna(0) / 1000 + rng.normal(size=rows) / 10)


def spellings(table):
    def spelled(column, spell):
        return table[column].map(spell, na_action="ignore")

    yield table.to_csv(index=False)
    yield table.assign(
        born=table.born.dt.strftime("%d.%m.%Y"),
        sold=spelled("sold", lambda time: time.isoformat()),
        wait=spelled("wait", lambda wait: wait.isoformat()),
    ).to_csv(index=False, sep=";", decimal=",")
    yield table.assign(
        born=table.born.dt.strftime("%m/%d/%y"),
        sold=table.sold.dt.strftime("%Y%m%dT%H%M%S%z"),
        wait=spelled(
            "wait", lambda wait: f"{wait.days}d {wait.seconds // 60}m {wait.seconds % 60}s"
        ),
        opens=spelled("opens", lambda time: time.strftime("%I:%M:%S %p")),
        price=spelled("price", lambda price: f"({-price:,.2f})" if price < 0 else f"{price:,.2f}"),
    ).to_csv(index=False, sep="\t")


@pytest.mark.parametrize("seed", range(4))
def test_every_spelling_and_frame_gives_one_model(program, tmp_path, seed):
    table = random_table(seed)
    arrow = pyarrow.table(table)
    frames = [
        table,
        polars.from_arrow(arrow),
        arrow,
        arrow.to_pandas(types_mapper=pandas.ArrowDtype),
    ]
    files = [tmp_path / f"{at}.csv" for at in range(3)]
    models = [tmp_path / f"{at}.json" for at in range(7)]
    for text, file, model in zip(spellings(table), files, models, strict=False):
        file.write_text(text)
        fit = json.loads(
            program("train", file, "--target", "y", "--alpha", 1e-3, "-o", model, "--json")
        )
        scores = json.loads(program("evaluate", model, file, "--json"))
        assert scores["mse"] == pytest.approx(fit["train"]["mse"], rel=1e-6)
    for frame, model in zip(frames, models[3:], strict=True):
        SGDRegressor(alpha=1e-3).fit(frame, "y").save(model)

    first = descend.load(models[0])
    expected = first.predict(table)
    assert first.score(table, "y") > 0.9
    for path in models:
        model = descend.load(path)
        assert model.coef_names_ == first.coef_names_
        for frame in frames:
            np.testing.assert_allclose(model.predict(frame), expected, rtol=1e-6)
        for file in files:
            predicted = pandas.read_csv(io.StringIO(program("predict", path, file))).prediction
            np.testing.assert_allclose(predicted, expected, rtol=1e-6)


def test_a_model_keeps_the_clock_of_its_zone():
    times = pandas.date_range("2023-01-01", periods=3000, freq="7h", tz="America/Los_Angeles")
    frame, y = pandas.DataFrame({"t": times}), 1.0 * (times.day_of_week > 4)
    model = pickle.loads(pickle.dumps(SGDRegressor().fit(frame, y)))
    for same in (times, times.tz_convert("UTC"), times.tz_localize(None)):
        assert model.score(frame.assign(t=same), y) > 0.999
    unnamed = times.tz_convert("dateutil/America/Los_Angeles")
    assert SGDRegressor().fit(frame.assign(t=unnamed), y).score(frame, y) > 0.999


def test_durations_of_whole_days_are_numbers_in_a_file_too(program, tmp_path):
    frame = pandas.DataFrame({"wait": pandas.to_timedelta([1, 2, 3] * 9, "D"), "y": [2, 4, 6] * 9})
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    program("train", table, "--target", "y", "-o", tmp_path / "m.json")
    longer = frame.assign(wait=frame.wait + pandas.Timedelta("12h"))
    for model in (descend.load(tmp_path / "m.json"), SGDRegressor().fit(frame, "y")):
        np.testing.assert_allclose(model.predict(longer), frame.y + 1)


def wild_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = X.sum(axis=1) + rng.normal(size=400) > 0
    X[np.argmin(y), 0] = 1e14
    return X, y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_classifier_predicts_with_the_bounds_that_it_trained_with(program, tmp_path):
    X, y = wild_table()
    pandas.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(table := tmp_path / "t.csv")
    fit = json.loads(program("train", table, "--target", "y", "-o", tmp_path / "m.json", "--json"))
    scores = json.loads(program("evaluate", tmp_path / "m.json", table, "--json"))
    assert scores["log_loss"] == pytest.approx(fit["train"]["log_loss"])

    model = SGDClassifier(warm_start=True).fit(X, y)
    model.save(tmp_path / "array.json")
    for each in (
        pickle.loads(pickle.dumps(model)),
        descend.load(tmp_path / "array.json"),
        model.partial_fit(X, y),
    ):
        assert abs(each.decision_function(X)).max() < 20
    assert model.fit(X[1:] % 1e3, y[1:]).decision_function([[1e3, 0]]) != model.decision_function(
        [[2e3, 0]]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("share", [0.03, 0.2])
def test_a_code_of_nines_does_not_hide_its_column(share):
    rng = np.random.default_rng(0)
    ages = rng.integers(18, 80, 2000).astype(float)
    y = ages + 10 * rng.normal(size=2000) > 50
    known = rng.random(2000) > share
    frame = pandas.DataFrame({"age": np.where(known, ages, 9999)})
    for X in (frame, frame.to_numpy()):
        assert SGDClassifier().fit(X, y).score(X[known], y[known]) > 0.75
    model = SGDRegressor().fit(frame, np.where(known, ages, ages[known].mean()))
    np.testing.assert_allclose(model.predict(frame.to_numpy())[known], ages[known], atol=1e-6)


@pytest.mark.parametrize("estimator", [SGDClassifier, SGDRegressor])
def test_a_value_far_beyond_training_gets_a_note(tmp_path, estimator):
    X, _ = wild_table()
    model = estimator().fit(X[:, ::-1] % 10, X[:, 1] % 10 > 5)
    with pytest.warns(DataWarning, match='"x1" has the value 10000000'):
        model.predict([[1, 1], [1e7, 1]])
    model.save(tmp_path / "m.json")
    (tmp_path / "t.csv").write_text("1,1\n1e7,1\n")
    assert "far beyond" in run("predict", tmp_path / "m.json", tmp_path / "t.csv").stderr


def run(*arguments, stdout=subprocess.PIPE):
    command = [
        sys.executable,
        "-c",
        "from _descend_program import main; main()",
        *map(str, arguments),
    ]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_evaluate_notes_an_unseen_category(program, tmp_path):
    (tmp_path / "t.csv").write_text("c,y\n" + "a,1\nb,2\nb,3\n" * 5)
    (tmp_path / "u.csv").write_text("c,y\na,1\nz,2\n")
    program("train", tmp_path / "t.csv", "--target", "y", "-o", tmp_path / "m.json")
    done = run("evaluate", tmp_path / "m.json", tmp_path / "u.csv", "--json")
    assert json.loads(done.stdout)["rows"] == 2
    assert "1 unseen category" in done.stderr


def test_the_summary_is_not_appended_to_the_data(tmp_path):
    text = "x,y\n1,2\n2,4\n3,7\n"
    (table := tmp_path / "v.csv").write_text(text)
    with table.open("a") as appended:
        done = run("train", table, "--target", "y", stdout=appended)
    assert (done.returncode, table.read_text()) == (2, text)
    assert "standard output" in done.stderr


def test_a_quantile_of_targets_that_are_mostly_all_but_zero():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, (5000, 1))
    claims = np.where(rng.random(5000) < 0.65, 0, 70 * x[:, 0] * rng.exponential(size=5000))
    model = SGDRegressor(loss="quantile", quantile=0.9, alpha=1e-4)
    exact = model.fit(x, claims).coef_[0]
    assert exact > 70
    assert model.fit(x, claims + rng.uniform(-0.01, 0.01, 5000)).coef_[0] == pytest.approx(
        exact, rel=0.01
    )


def test_the_index_that_pandas_saves_in_parquet_is_left_out(tmp_path):
    frame = pandas.DataFrame({"x": [1.0, 2, 4, 8], "y": [1, 2, 3, 5]}, index=[7, 3, 9, 1])
    frame.to_parquet(path := tmp_path / "t.parquet")
    for X in (
        pyarrow.parquet.read_table(path),
        polars.read_parquet(path),
        polars.scan_parquet(path),
    ):
        assert SGDRegressor().fit(X, "y").coef_names_ == ["x"]


@pytest.mark.parametrize("names", [[2019, 2020], [1, 0], [("a", "min"), ("a", "max")], ["a", 7]])
def test_columns_whose_names_are_not_strings_are_found_by_name(names):
    X = np.random.default_rng(0).normal(size=(50, 2))
    frame, y = pandas.DataFrame(X, columns=pandas.Index(names)), X @ [1, 10]
    np.testing.assert_allclose(SGDRegressor().fit(frame, y).predict(frame.iloc[:, ::-1]), y)
    with pytest.raises(InputError, match="numbered in another order"):
        SGDRegressor().fit(pandas.DataFrame(X), y).predict(pandas.DataFrame(X)[[1, 0]])


def test_a_column_of_lists_has_a_feature_for_each_element():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = X @ [1, 2, 3]
    lists = {"v": X.tolist()}
    frames = [
        pandas.DataFrame(lists),
        polars.DataFrame(lists),
        polars.DataFrame({"v": X}),
        pyarrow.table(lists),
    ]
    for frame in frames:
        model = SGDRegressor().fit(frame, y)
        assert model.coef_names_ == ["v[0]", "v[1]", "v[2]"]
        for other in [*frames, X]:
            np.testing.assert_allclose(model.predict(other), y)
    assert model.predict(
        polars.DataFrame({"v": [None, [0.0] * 3], "tags": [["a"], []]})
    ) == pytest.approx([y.mean(), 0])
    with pytest.raises(InputError, match="lists of 4, and training had 3"):
        model.predict(pandas.DataFrame({"v": [[1, 2, 3, 4]]}))
    for cells in ([[1], [1, 2]], [["a"], ["b"]], [{"a": 1}, {"a": 2}]):
        with pytest.raises(InputError, match="'v' holds nested values"):
            SGDRegressor().fit(pandas.DataFrame({"v": cells}), [1, 2])


def test_a_struct_is_not_read_by_position():
    with pytest.raises(InputError, match="'v' holds nested values"):
        SGDRegressor().fit(polars.DataFrame({"v": [{"a": 1, "b": 2}] * 2}), [1, 2])


def test_durations_keep_their_microseconds():
    frame = pandas.DataFrame({"wait": pandas.to_timedelta(np.arange(9) * 100, "us")})
    model = SGDRegressor(penalty=None).fit(frame, np.arange(9))
    np.testing.assert_allclose(model.predict(frame.astype(str)), np.arange(9), atol=1e-9)


@pytest.mark.parametrize("zone", ["+05:30", "+0530", "Asia/Kolkata"])
def test_an_arrow_zone_may_be_an_offset(zone):
    hours = np.arange(500)
    times = pyarrow.array(
        1_700_000_000 // 86_400 * 86_400 + 3600 * hours, pyarrow.timestamp("s", zone)
    )
    model = SGDRegressor().fit(pyarrow.table({"t": times}), hours % 24 == 0)
    assert model.coef_names_[np.argmax(model.coef_)] == "t:hour=5"


def test_chunks_whose_small_dictionaries_differ():
    def chunk(letter):
        words = [f"{letter}{at}" for at in range(100)]
        return pyarrow.DictionaryArray.from_arrays(pyarrow.array(range(100), pyarrow.int8()), words)

    table = pyarrow.table({"c": pyarrow.chunked_array([chunk("a"), chunk("b")])})
    for frame in (table, table.to_pandas(types_mapper=pandas.ArrowDtype)):
        assert len(SGDRegressor().fit(frame, np.arange(200)).coef_) == 200


def test_a_model_of_format_5_predicts_as_it_did():
    table = pandas.read_csv(FIXTURES / "older_spellings.csv")
    expected = pandas.read_csv(FIXTURES / "model_v5_predictions.csv").prediction
    np.testing.assert_allclose(
        descend.load(FIXTURES / "model_v5.json").predict(table), expected, rtol=1e-12
    )


def test_a_model_of_format_4_keeps_its_rules_for_dates_and_words(program):
    table = FIXTURES / "older_spellings.csv"
    predicted = program("predict", FIXTURES / "model_v4_spellings.json", table)
    expected = pandas.read_csv(table).predicted
    np.testing.assert_allclose(
        pandas.read_csv(io.StringIO(predicted)).prediction, expected, rtol=1e-12
    )
    model = descend.load(FIXTURES / "model_v4_spellings.json")
    frame = pandas.read_csv(table)
    frame["wait"], frame["sold"] = pandas.to_timedelta(frame.wait), pandas.to_datetime(frame.sold)
    np.testing.assert_allclose(model.predict(frame), expected, rtol=1e-12)


def test_a_checkpoint_of_format_5_does_too(program):
    train = ["train", FIXTURES / "older_spellings.csv", "--target", "y", "--ignore", "predicted"]
    train += ["--text", "note", "--hash-bits", 6, "--alpha", 0.01, "--json"]
    fit = json.loads(program(*train, "--resume", FIXTURES / "checkpoint_v5_spellings.json"))
    saved = json.loads((FIXTURES / "model_v4_spellings.json").read_text())
    np.testing.assert_allclose(fit["coef"], saved["coef"], rtol=1e-6, atol=1e-12)
