"""The program on the files that embeddings come in, and on labels in a file of their own."""

import io
import json
import struct
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import descend
from descend import SGDClassifier, SGDRegressor
from mpi import PROGRAM

RNG = np.random.default_rng(0)
CLASSES = np.arange(360) % 12
# Eighths, which every type of float holds.
X = (np.round(8 * (RNG.normal(size=(12, 10))[CLASSES] + RNG.normal(size=(360, 10)))) / 8).astype(
    "f"
)
NUMBERS = X @ RNG.normal(size=(10, 3)) + RNG.normal(size=(360, 3))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("X.npy", X)
    np.save("y.npy", CLASSES)


def run(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)


def output(*arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def trained(*arguments):
    return json.loads(output("train", *arguments, "--alpha", 0.01, "--json"))


def refusal(*arguments):
    done = run(*arguments)
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("more", [[], ["--memory", "1M"]])
def test_safetensors_of_any_float_give_the_same_model(dtype, more):
    safetensors.numpy.save_file({"x": X.astype(dtype), "y": CLASSES}, "d.safetensors")
    summary = trained("d.safetensors:x", "--labels", "d.safetensors:y", *more)
    assert summary["classes"] == list(range(12))
    assert_allclose(summary["coef"], SGDClassifier(alpha=0.01).fit(X, CLASSES).coef_, atol=2e-3)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, lambda x: x.astype(">f8")])
def test_an_npz_file_gives_the_same_model(save, form):
    save("d.npz", y=CLASSES.astype("u1"), x=form(X))
    save("only.npz", form(X))
    expected = trained("X.npy", "--labels", "y.npy")["coef"]
    for data in ("d.npz:x", "only.npz"):
        assert_allclose(trained(data, "--labels", "d.npz:y")["coef"], expected, atol=1e-5)


@pytest.mark.parametrize(
    "write",
    [
        lambda names: np.savetxt("labels", names, "%s"),
        lambda names: Path("labels").write_text("\r\n".join(["animal", *names, "", ""])),
        lambda names: pd.DataFrame({"animal": names}).to_csv("labels"),
        lambda names: pd.Series(names, RNG.permutation(360)).to_csv("labels"),
        lambda names: (np.save("names.npy", names), Path("names.npy").rename("labels")),
    ],
    ids=["lines", "header", "index", "series", "array"],
)
def test_labels_may_be_words(write):
    names = np.array(["cat", "dog", "emu"])[CLASSES % 3]
    write(names)
    output("train", "X.npy", "--labels", "labels", "--alpha", 0.01, "-o", "m.json")
    predicted = output("predict", "m.json", "X.npy").split()[1:]
    assert predicted == list(SGDClassifier(alpha=0.01).fit(X, names).predict(X))
    scores = json.loads(output("evaluate", "m.json", "X.npy", "--labels", "labels", "--json"))
    assert scores["accuracy"] == pytest.approx(np.mean(names == predicted))


@pytest.mark.parametrize(
    ("labels", "options", "loss"),
    [
        (CLASSES + 1, [], "log_loss"),
        (CLASSES, ["--loss", "squared_error"], "squared_error"),
        (CLASSES + 1990, [], "squared_error"),
        (CLASSES**3, [], "squared_error"),
        (CLASSES + 0.5, [], "squared_error"),
    ],
)
def test_integers_that_number_classes_are_classes(labels, options, loss):
    np.save("y.npy", labels)
    assert trained("X.npy", "--labels", "y.npy", *options)["loss"] == loss


def test_a_test_file_and_a_validation_file_have_labels_of_their_own():
    np.savez("d.npz", x=X[:240], y=CLASSES[:240], xt=X[240:], yt=CLASSES[240:])
    summary = trained(
        *("d.npz:x", "--labels", "d.npz:y", "--test", "d.npz:xt", "--test-labels", "d.npz:yt"),
        *("--validation", "d.npz:xt", "--validation-labels", "d.npz:yt"),
    )
    expected = (
        SGDClassifier(alpha=0.01).fit(X[:240], CLASSES[:240]).evaluate(X[240:], CLASSES[240:])
    )
    for side in ("test", "validation"):
        for key in ("rows", "accuracy", "top5_accuracy"):
            assert summary[side][key] == pytest.approx(expected[key])
    assert "--test-labels" in refusal("train", "X.npy", "--labels", "y.npy", "--test", "X.npy")


def test_several_targets_come_from_columns_or_from_a_file():
    targets = pd.DataFrame(NUMBERS, columns=["a", "b", "c"])
    targets.loc[::7, "b"] = np.nan
    targets.to_csv("targets.csv", index=False, sep=";", decimal=",")
    np.save("Y.npy", targets.to_numpy())
    pd.DataFrame(X).add_prefix("x").join(targets).to_csv("all.csv", index=False)
    expected = SGDRegressor(alpha=0.01).fit(X, targets)
    for data in (["all.csv", "--target", "a,b,c"], ["X.npy", "--labels", "targets.csv"]):
        summary = trained(*data, "-o", "m.json")
        assert [(own["name"], own["rows"]) for own in summary["targets"]] == [
            ("a", 360),
            ("b", 308),
            ("c", 360),
        ]
        written = pd.read_csv(io.StringIO(output("predict", "m.json", data[0])))
        assert list(written) == ["a", "b", "c"]
        assert_allclose(written, expected.predict(X), atol=5e-3)
    assert_allclose(trained("X.npy", "--labels", "Y.npy")["coef"], expected.coef_, atol=1e-3)


def test_labels_in_any_spelling_are_yes_or_no_and_come_back_so():
    Y = NUMBERS > 0
    table = pd.DataFrame(X).add_prefix("x")
    table.assign(
        spam=np.where(Y[:, 0], "Yes", "no"), late=Y[:, 1], up=np.where(Y[:, 2], 1, -1)
    ).to_csv("all.csv", index=False)
    assert trained("all.csv", "--target", "spam, late, up", "-o", "m.json")["loss"] == "log_loss"
    written = pd.read_csv(io.StringIO(output("predict", "m.json", "all.csv")))
    expected = SGDClassifier(alpha=0.01).fit(X, Y).predict(X)
    assert_array_equal(np.c_[written.spam == "Yes", written.late, written.up == 1], expected)
    assert set(written.up) == {-1, 1}


def test_a_column_whose_name_has_commas_is_one_target():
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "a,b": NUMBERS[:, 0]}).to_csv("t.csv", index=False)
    assert len(trained("t.csv", "--target", "a,b")["coef"]) == 2


def test_an_array_alone_gets_a_message_unless_its_last_column_is_a_target():
    done = run("train", "X.npy")
    assert "--labels" in done.stderr
    np.save("with_target.npy", np.c_[X, NUMBERS[:, 0]])
    assert "--labels" not in run("train", "with_target.npy").stderr


def test_the_summary_and_the_report_stay_short_with_10000_targets():
    np.save("Y.npy", (X @ RNG.normal(size=(10, 10_000)) + RNG.normal(size=(360, 1))).astype("f"))
    summary = output("train", "X.npy", "--labels", "Y.npy", "--alpha", 0.01, "--report", "r.html")
    assert "10,000 targets" in summary
    assert len(summary.splitlines()) < 25
    assert Path("r.html").stat().st_size < 200_000


def with_header(header, body=b"\0" * 64):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x10\0\0", "the file ends within it"),
        (struct.pack("<Q", 2**40) + b"{}", "the limit is 16 MB"),
        (struct.pack("<Q", 4) + b"{bad", "not a JSON object"),
        (with_header({"x": {"dtype": "F32"}}), "lacks a dtype, a shape"),
        (
            with_header({"x": {"dtype": "F32", "shape": [2**40, 2**40], "data_offsets": [0, 0]}}),
            "does not fit its data_offsets",
        ),
        (
            with_header({"x": {"dtype": "F32", "shape": [9, 4], "data_offsets": [0, 144]}}),
            "ends before the 9 rows",
        ),
        (
            with_header({"x": {"dtype": "F8_E4M3", "shape": [8, 8], "data_offsets": [0, 64]}}),
            'type is "F8_E4M3"',
        ),
        (
            with_header({"x": {"dtype": "F32", "shape": [2, 2, 4], "data_offsets": [0, 64]}}),
            "the array is 3-D",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_safetensors_file_is_named(content, message):
    Path("d.safetensors").write_bytes(content)
    error = refusal("train", "d.safetensors", "--labels", "y.npy")
    assert "d.safetensors" in error
    assert message in error


def test_other_faults_are_named():
    np.savez("d.npz", x=X, y=CLASSES, short=CLASSES[1:], objects=np.array([{}, {}]))
    Path("cut.npz").write_bytes(Path("d.npz").read_bytes()[:5000])
    for data, labels, message in [
        ("d.npz:x", "d.npz:short", "labels for 359 rows, but d.npz:x has 360 rows"),
        ("d.npz:z", "y.npy", 'no array named "z". It has "x", "y", "short"'),
        ("d.npz", "y.npy", "Name one, as in d.npz:x"),
        ("X.npy", "d.npz:objects", "pickled"),
        ("cut.npz:x", "y.npy", "damaged or cut short"),
        ("X.npy:x", "y.npy", "only .safetensors and .npz files hold arrays by name"),
        ("X.npy", "absent.npy", "cannot read absent.npy"),
    ]:
        assert message in refusal("train", data, "--labels", labels)


def test_a_model_is_not_written_over_the_labels():
    np.savez("d.npz", y=CLASSES)
    assert "--labels" in refusal("train", "X.npy", "--labels", "d.npz:y", "-o", "d.npz")
    assert_array_equal(np.load("d.npz")["y"], CLASSES)


def test_the_example_ends_with_a_probe_in_pytorch():
    example = Path(__file__).parents[2] / "examples" / "probe.py"
    done = subprocess.run([sys.executable, example, PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) > 0.9


@pytest.mark.parametrize(
    "labels", [np.r_[NUMBERS[1:, 0], np.nan], NUMBERS > 0, NUMBERS[:, :2] > 0, (NUMBERS > 0) * 1]
)
def test_the_numbers_that_pandas_heads_unnamed_columns_with_are_no_labels(labels):
    pd.DataFrame(labels).to_csv("y.csv", index=False)
    np.save("y.npy", labels)
    from_table, from_array = (trained("X.npy", "--labels", name) for name in ("y.csv", "y.npy"))
    assert from_table["rows"] == from_array["rows"]
    key = "r2" if labels.ndim == 1 else "auc"
    assert from_table["train"][key] == pytest.approx(from_array["train"][key])


def test_labels_that_could_be_misread_are_refused_with_the_cause():
    np.save("long.npy", np.r_[NUMBERS[:, 0], np.nan])
    assert "labels for 361 rows" in refusal("train", "X.npy", "--labels", "long.npy")
    np.save("ignored.npy", np.where(np.arange(360) % 7, CLASSES, -100))
    assert "--missing -100" in refusal("train", "X.npy", "--labels", "ignored.npy")
    assert trained("X.npy", "--labels", "ignored.npy", "--missing=-100")["loss"] == "log_loss"
    pd.DataFrame({"sample": RNG.permutation(900)[:360], "y": CLASSES}).to_csv("y.csv", index=False)
    assert "identify the rows" in refusal("train", "X.npy", "--labels", "y.csv")
    ticks = pd.DataFrame(np.where(NUMBERS > 0, 1, np.nan), columns=list("pqr")).assign(x=X[:, 0])
    ticks.to_csv("ticks.csv", index=False)
    assert "Write 0 for no" in refusal("train", "ticks.csv", "--target", "p,q,r")
    assert "--target A,B" in refusal("train", "ticks.csv", "--target", "p", "--target", "q")


def test_booleans_in_an_array_are_scored_as_the_classes_false_and_true():
    np.save("y.npy", NUMBERS[:, 0] > 0)
    model = SGDClassifier().fit(X, NUMBERS[:, 0] > 0)
    model.save("m.json")
    scores = json.loads(output("evaluate", "m.json", "X.npy", "--labels", "y.npy", "--json"))
    assert scores["accuracy"] == pytest.approx(model.score(X, NUMBERS[:, 0] > 0))


@pytest.mark.parametrize("pair", [(1, 2), (-1, 1), ("no", "yes")])
def test_python_spells_several_labels_as_the_program_does(pair):
    labels = pd.DataFrame({"p": np.take(pair, NUMBERS[:, 0] > 0), "q": (NUMBERS[:, 1] > 0) * 1})
    features = pd.DataFrame(X, columns=list("abcdefghij"))
    features.join(labels).to_csv("t.csv", index=False)
    output("train", "t.csv", "--target", "p,q", "-o", "m.json")
    written = pd.read_csv(io.StringIO(output("predict", "m.json", "t.csv", "--keep", "p")))
    assert written.columns.tolist() == ["p", "prediction_p", "q"]
    model = descend.load("m.json")
    assert_array_equal(model.predict(features), written[["prediction_p", "q"]])
    right = (written.prediction_p == labels.p) & (written.q == labels.q)
    assert model.score(features, labels[["q", "p"]]) == pytest.approx(right.mean())
    assert model.partial_fit(features, labels).score(features, labels) > 0.7
    with pytest.raises(ValueError, match="has 7"):
        model.score(features, labels.assign(p=7))
    with pytest.raises(ValueError, match="but the model has"):
        model.score(features, labels.rename(columns={"q": "r"}))
