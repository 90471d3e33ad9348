"""The layers, and how few files an option, a loss or a solver stands in."""

import dataclasses
import re
import subprocess
import sys
from collections import Counter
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
        ("src/train/a.cpp", '"backends/cpu/b.hpp"', False),
        ("src/backends/a.cpp", '"backends/cpu/b.hpp"', True),
        ("src/unlisted/a.cpp", "<vector>", False),
    ],
)
def test_an_include_that_points_up_or_across_fails(tmp_path, source, include, allowed):
    files = {"src/prepare/b.hpp": "", "src/backends/cpu/b.hpp": "", source: f"#include {include}"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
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
    expected = ["_parameters.py", "options.hpp", "sgd.cpp", "table.cpp"]
    assert sources_with("patience|n_iter_no_change") == expected


# The files that may name a loss, besides the two that define it.
SAMPLE_JOBS = {"grid.cpp", "bench_jobs.cpp", "bench.hpp"}
USERS_OF_A_LOSS = {
    "squared_error": {"model.hpp", "sweep.hpp", "train.hpp", "model_view.hpp"}  # As a default.
    | {"targets.cpp", "dense_kernels.cpp", "tile_terms.cpp"},
    "log_loss": {"targets.cpp", "tile_terms.cpp"},
    "hinge": {"tile_terms.cpp"},
    "huber": {"finish.cpp", "huber_start.hpp"},
}


def test_every_loss_is_named_only_where_it_is_a_default_a_warm_start_or_a_fast_path():
    losses = next(choices for option, _, _, choices in _core.train_options if option == "--loss")
    assert {"poisson", "quantile", *USERS_OF_A_LOSS} < set(losses)
    for loss in set(losses) - {"auto"}:
        users = set(sources_with(rf"Loss::{loss}\b")) - {"loss.hpp"} - SAMPLE_JOBS
        assert users == USERS_OF_A_LOSS.get(loss, set()), loss


@pytest.mark.parametrize(
    ("trait", "most_files"),
    [("log_link", 17), ("has_kink", 20), ("pinball", 5), ("resists_outliers", 4), ("convex", 3)],
)
def test_a_trait_of_a_loss_spreads_to_no_more_files(trait, most_files):
    assert 0 < len(sources_with(rf"(\.|has_){trait}\b")) <= most_files


@pytest.mark.parametrize("solver", ["AugmentedLagrangian", "SampleStart"])
def test_a_solver_stands_in_its_own_files_and_the_list_of_stages(solver):
    own = re.sub(r"(?<=.)([A-Z])", r"_\1", solver).lower()
    assert {name.split(".")[0] for name in sources_with(solver)} == {own, "finish"}


def test_the_back_ends_have_at_most_30_virtual_methods():
    texts = [path.read_text() for path in (ROOT / "src/backends").rglob("*.[ch]pp")]
    assert 0 < sum(len(re.findall(r"^ *virtual ", text, re.MULTILINE)) for text in texts) <= 30


def test_no_folder_has_over_14_sources():
    tops = ("src", "kernels", "python", "tests", "bench")
    counts = Counter(path.parent for top in tops for path in (ROOT / top).rglob("*.cpp"))
    assert 0 < max(counts.values()) <= 14


def test_the_docs_are_under_20000_words():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert 10_000 < sum(len(page.read_text().split()) for page in pages) < 20_000


def test_the_estimators_have_the_tables_options_and_defaults():
    fields = {field.name: field.default for field in dataclasses.fields(SGDClassifier)}
    # These follow scikit-learn's spelling, and are translated.
    own = {
        "loss": "log_loss",
        "class_weight": None,
        "batch_size": "auto",
        "validation_fraction": 0.1,
        "decay_at": None,
    }
    for _, parameter, default, _ in _core.train_options:
        assert fields[parameter] == own.get(parameter, default), parameter


def test_every_use_of_fmt_join_includes_the_header_that_fmt_11_has_it_in():
    folders = ("src", "python", "bench", "tests")
    sources = [path.read_text() for name in folders for path in (ROOT / name).rglob("*.[ch]pp")]
    joining = [text for text in sources if "fmt::join" in text]
    assert joining
    assert all("<fmt/ranges.h>" in text for text in joining)
