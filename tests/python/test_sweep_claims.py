"""Each claim in a sweep's report, worked out again from its table of runs."""

import html
import re

import numpy as np
import pytest
from sklearn.datasets import load_digits

import descend
from descend import SGDClassifier

SETTING = r"(?:batch size (\d+)|the full batch) at rate (\S+) with momentum ([\d.]*\d)"
KEYS = ["momentum", "batch_size", "eta0"]


def seeds_at(batch_size):
    return 1 if batch_size == 400 else 3  # No seed changes a full batch.


@pytest.fixture(scope="module")
def result():
    X, y = load_digits(return_X_y=True)
    sizes = [2, 8, 32, 128, "full"]
    estimator = SGDClassifier(loss="log_loss", alpha=1e-5)
    return descend.sweep(
        X[:500], y[:500], estimator, batch_sizes=sizes, vary={"momentum": [0, 0.9]}
    )


@pytest.fixture(scope="module")
def text(result):
    return html.unescape(re.sub(r"<[^>]*>", " ", result.html))


@pytest.fixture(scope="module")
def whole(result):
    """The settings whose every seed ran to the end."""
    runs = result.runs[result.runs.status == "ok"]
    return (
        runs.groupby(KEYS).filter(lambda seeds: len(seeds) == seeds_at(seeds.name[1])).groupby(KEYS)
    )


def claim(text, label, rest=""):
    size, rate, momentum, *more = re.search(label + r"\s+" + SETTING + rest, text).groups()
    return (float(momentum), int(size or 400), float(rate)), *more


def test_the_best_score_is_the_best_of_all_whole_runs(text, whole):
    scores = r": held-out accuracy (\S+)(?: ±(\S+))?, log loss ([\d.]*\d)"
    for label in ["fastest", "best score"]:
        setting, score, half_range, log_loss = claim(text, label, scores)
        runs = whole.get_group(setting)
        assert float(score) == pytest.approx(runs.validation_accuracy.median(), abs=5e-5)
        assert float(half_range or 0) == pytest.approx(
            np.ptp(runs.validation_accuracy) / 2, abs=5e-5
        )
        assert float(log_loss) == pytest.approx(runs.validation_log_loss.median(), rel=1e-3)
    assert runs.validation_accuracy.median() == whole.validation_accuracy.median().max()


def test_the_fastest_took_the_least_time(text, whole):
    seconds = whole.seconds_to_target.median()
    assert seconds[claim(text, "fastest")[0]] == seconds.min()


def test_the_recommendation_holds_to_its_reason(text, whole):
    fastest, best, used = (claim(text, label)[0] for label in ["fastest", "best score", "Use"])
    scores, losses = whole.validation_accuracy.median(), whole.validation_log_loss.median()
    as_good = scores[fastest] >= scores[best] - 0.02 and losses[fastest] <= 1.1 * losses[best]
    assert used == (fastest if as_good else best)
    assert ("in the least time" in text) == as_good


def test_no_run_was_stopped_while_it_could_still_win(result):
    runs = result.runs
    assert (runs.status == "stopped").sum() > 10
    for (momentum, size), row in result.table.dropna().iterrows():
        rates = runs[(runs.momentum == momentum) & (runs.batch_size == size)]
        winner = rates[rates.eta0 == row.eta0]
        assert winner.status.tolist() == ["ok"] * seeds_at(size)
        assert winner.steps_to_target.median() == row.steps_to_target
        for _, rival in rates[rates.status == "stopped"].groupby("eta0"):
            seeds = rates[rates.eta0 == rival.eta0.iloc[0]]
            slowest = seeds.steps_to_target.fillna(seeds.steps + 1).max()
            failed = (seeds.status == "diverged") | (seeds.train_loss > result.target_loss)
            assert slowest >= winner.steps_to_target.max() or failed.any()


def test_each_critical_size_and_fewest_steps_follow_from_the_steps(result, text):
    for momentum in ["0", "0.9"]:
        steps = result.table.steps_to_target[float(momentum)].dropna()
        where, figure, fewest, size = re.search(
            rf"With momentum {momentum}, the critical batch size is (\w+) ([\d.]*\d)\b.*? "
            r"The fewest steps are (\d+), at batch size (\w+)",
            text,
        ).groups()
        assert (int(fewest), int(size.replace("full", "400"))) == (steps.min(), steps.idxmin())
        bends = np.geomspace(0.25, 1600, 500)
        misfits = [np.log(steps / (1 + bend / steps.index)).var() for bend in bends]
        bend = np.clip(bends[np.argmin(misfits)], steps.index.min(), steps.index.max())
        assert float(figure) == pytest.approx(bend, rel=0.1)
        assert (where == "about") == (steps.index.min() < bend < steps.index.max())


def test_sizes_that_missed_are_named_and_show_nothing(regression):
    estimator = descend.SGDRegressor(max_iter=3)
    sizes = [1, 2, 4, 200, "full"]
    result = descend.sweep(*regression, estimator, batch_sizes=sizes, eta0s=[0.02], seeds=[0])
    assert result.runs.steps_to_target.isna().tolist() == [False, False, False, True, True]
    assert "is below 1, the smallest size that reached the target" in result.html
    assert "At batch sizes 200, full, no rate reached the target" in result.html
    assert "±" not in result.html + repr(result)
