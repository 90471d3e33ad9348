"""The layers, and how few files an option or a loss stands in."""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest

from descend import SGDClassifier, _core

ROOT = Path(__file__).parents[2]


def check_layers(root):
    command = [sys.executable, ROOT / "scripts/check_layers.py", root]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_include_points_down():
    checked = check_layers(ROOT)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize(
    ("source", "include", "allowed"),
    [
        ("src/train/a.cpp", '"prepare/b.hpp"', True),
        ("src/data/a.cpp", '"prepare/b.hpp"', False),
        ("src/model/a.hpp", "<prepare/b.hpp>", False),
        ("kernels/a.cu", '"../src/prepare/b.hpp"', False),
        ("src/unlisted/a.cpp", "<vector>", False),
    ],
)
def test_an_include_that_points_up_or_across_fails(tmp_path, source, include, allowed):
    for name, text in {"src/prepare/b.hpp": "", source: f"#include {include}\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    checked = check_layers(tmp_path)
    assert (checked.returncode == 0) == allowed
    assert allowed or source in checked.stdout


def sources_with(pattern):
    return sorted(
        path.name
        for top in ("include", "src", "kernels", "python")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".cu", ".cuh", ".py", ".pyi")
        and re.search(pattern, path.read_text())
    )


def test_a_plain_option_stands_in_four_files():
    expected = ["_parameters.py", "options.hpp", "table.cpp", "trainer.cpp"]
    assert sources_with("patience|n_iter_no_change") == expected


def test_a_loss_stands_in_two_files():
    assert sources_with("squared_hinge") == ["loss.hpp", "options.hpp"]


def test_the_estimators_have_the_tables_options_and_defaults():
    fields = {field.name: field.default for field in dataclasses.fields(SGDClassifier)}
    # These follow scikit-learn's spelling, and are translated.
    own = {
        "loss": "log_loss",
        "class_weight": None,
        "batch_size": "auto",
        "validation_fraction": 0.1,
    }
    for _, parameter, default, _ in _core.train_options:
        assert fields[parameter] == own.get(parameter, default), parameter


def test_every_use_of_fmt_join_includes_the_header_that_fmt_11_has_it_in():
    folders = ("src", "python", "bench", "tests")
    sources = [path.read_text() for name in folders for path in (ROOT / name).rglob("*.[ch]pp")]
    joining = [text for text in sources if "fmt::join" in text]
    assert joining
    assert all("<fmt/ranges.h>" in text for text in joining)
