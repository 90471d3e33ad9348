"""An exported model gives descend's predictions in PyTorch and in ONNX Runtime."""

import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import safetensors.torch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from descend import InputError, SGDClassifier, SGDRegressor
from mpi import PROGRAM

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(300, 5)) * [1, 10, 0.1, 1, 1] + [0, 5, 0, 20, 0]).astype(np.float32)
Y = (X - X.mean(0)) / X.std(0) @ RNG.normal(size=(5, 4)) + RNG.normal(size=(300, 4))
MODELS = {
    "number": (SGDRegressor(), Y[:, 0]),
    "numbers": (SGDRegressor(), Y),
    "counts": (SGDRegressor(loss="poisson"), np.floor(np.exp(Y / 3))),
    "two classes": (SGDClassifier(), np.where(Y[:, 0] > 0, "yes", "no")),
    "classes": (SGDClassifier(), 10 * Y.argmax(1) + 3),
    "labels": (SGDClassifier(), Y > 0),
    "hinge": (SGDClassifier(loss="hinge"), Y.argmax(1)),
    "huber, two": (SGDClassifier(loss="modified_huber"), np.sign(Y[:, 0])),
    "huber, classes": (SGDClassifier(loss="modified_huber"), Y.argmax(1)),
    "huber, labels": (SGDClassifier(loss="modified_huber"), (Y > 0).astype(int)),
}


@pytest.fixture(params=MODELS)
def fitted(request):
    estimator, y = MODELS[request.param]
    return clone(estimator).set_params(alpha=0.01).fit(X, y)


def export(model, folder):
    model.save(folder / "model.json")
    command = [PROGRAM, "export", folder / "model.json", "-o", folder / "probe.safetensors"]
    return subprocess.run(command, capture_output=True, text=True)


def in_onnx_runtime(model, rows):
    graph = model.to_onnx(rows.dtype)
    onnx.checker.check_model(graph, full_check=True)
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})


def test_pytorch_gives_the_same_predictions(fitted, tmp_path):
    assert export(fitted, tmp_path).returncode == 0
    layer = torch.nn.Linear(5, len(fitted.intercept_))
    layer.load_state_dict(safetensors.torch.load_file(tmp_path / "probe.safetensors"))
    with safetensors.safe_open(tmp_path / "probe.safetensors", "pt") as file:
        about = file.metadata()
    outputs = layer(torch.from_numpy(X)).detach().squeeze(1)
    if isinstance(fitted, SGDRegressor):
        predicted = outputs.exp() if about["activation"] == "exp" else outputs
        assert_allclose(predicted, fitted.predict(X), rtol=1e-4, atol=1e-4)
        return
    is_one_of_many = len(json.loads(about["classes"])) > 2
    places = outputs.argmax(1) if is_one_of_many else (outputs > 0).long()
    assert_array_equal(np.array(json.loads(about["classes"]))[places], fitted.predict(X))
    if about["activation"] != "none":
        chances = outputs.softmax(1) if about["activation"] == "softmax" else outputs.sigmoid()
        expected = fitted.predict_proba(X)
        assert_allclose(chances, expected[:, 1] if chances.ndim == 1 else expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_onnx_runtime_gives_the_same_predictions(fitted, dtype):
    predicted, *chances = in_onnx_runtime(fitted, X.astype(dtype))
    if isinstance(fitted, SGDRegressor):
        assert_allclose(predicted, fitted.predict(X), rtol=1e-6)
    else:
        assert_array_equal(predicted, fitted.predict(X))
    assert len(chances) == hasattr(fitted, "predict_proba")
    for each in chances:
        assert_allclose(each, fitted.predict_proba(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_onnx_fills_and_clips_as_the_model_does(tmp_path):
    table = pd.DataFrame(X.astype(float)).add_prefix("x")
    table.iloc[::9, 1], table.iloc[4, 0] = np.nan, 1e9
    fitted = SGDClassifier(alpha=0.01).fit(table, Y[:, 0] > 0)
    assert_allclose(in_onnx_runtime(fitted, table.to_numpy())[1], fitted.predict_proba(table))
    assert '"x0" had a few wild values' in export(fitted, tmp_path).stderr


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (np.array(["Ayr", "Ely"])[np.arange(300) % 2], "categories"),
        (pd.date_range("2020-01-01", periods=300), "dates"),
    ],
)
def test_an_encoding_that_cannot_be_carried_is_refused(column, reason, tmp_path):
    fitted = SGDRegressor().fit(pd.DataFrame({"a": X[:, 0], "b": column}), Y[:, 0])
    with pytest.raises(InputError, match=f"'b' .* {reason}"):
        fitted.to_onnx()
    done = export(fitted, tmp_path)
    assert done.returncode == 2
    assert f'column "b" holds {reason}' in done.stderr
    assert not (tmp_path / "probe.safetensors").exists()
