"""Which months, weekdays and hours are features, and what a forecast then gives."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest

import descend
from descend import SGDRegressor

FIXTURES = Path(__file__).parents[1] / "fixtures"


def kinds_in(times, **parameters):
    model = SGDRegressor(**parameters).fit(pandas.DataFrame({"t": times}), np.arange(len(times)))
    return sorted({name[2:].split("=")[0] for name in model.coef_names_[1:]})


@pytest.mark.parametrize(
    ("periods", "step", "kinds"),
    [
        (200, "D", ["weekday"]),
        (366, "D", ["weekday"]),
        (420, "D", ["month", "weekday"]),
        (6, "D", []),
        (20, "h", []),
        (72, "h", ["hour"]),
        (400, "h", ["hour", "weekday"]),
        (90, "MS", ["month"]),
        (90, "ME", ["month"]),
        (90, "BMS", ["month"]),
        (30, "YS", []),
        (11, "MS", []),
    ],
)
def test_a_part_is_a_feature_only_if_the_rows_tell_it_from_the_trend(periods, step, kinds):
    times = pandas.date_range("2002-01-01", periods=periods, freq=step)
    assert kinds_in(times) == kinds
    assert kinds_in(times, calendar="all") == ["hour", "month", "weekday"]


def test_months_written_without_a_day_have_no_weekdays():
    months = pandas.date_range("2002-01-01", periods=90, freq="MS").strftime("%Y %b")
    assert kinds_in(months) == ["month"]
    assert kinds_in(months, calendar="seen") == ["month", "weekday"]


def test_a_forecast_from_part_of_a_year_is_sound():
    days = pandas.DataFrame({"day": pandas.date_range("2015-01-01", periods=365)})
    rng = np.random.default_rng(0)
    # Sales that sag through each month look like a steep trend, which the months would cancel.
    y = 2 * (days.day.dt.day_of_week == 4) - days.day.dt.day / 30 + rng.normal(size=365) / 2
    assert SGDRegressor().fit(days[:200], y[:200]).score(days[200:], y[200:]) > 0.4
    assert SGDRegressor(calendar="seen").fit(days[:200], y[:200]).score(days[200:], y[200:]) < 0


@pytest.mark.parametrize("parameters", [{}, {"fit_intercept": False}, {"penalty": "l1"}])
@pytest.mark.filterwarnings("ignore::descend.DataWarning")
def test_an_unseen_or_missing_part_gets_the_average_effect(parameters):
    days = pandas.DataFrame({"day": pandas.bdate_range("2024-01-01", periods=200)})
    y = 100 + 10.0 * (days.day.dt.day_of_week == 4)
    model = SGDRegressor(**parameters).fit(days, y)
    others = pandas.DataFrame({"day": pandas.to_datetime(["2024-05-04", None])})
    np.testing.assert_allclose(model.predict(others), 102, atol=0.05)


@pytest.mark.parametrize("part", ["month", "weekday", "hour"])
def test_partial_fit_learns_parts_that_its_first_rows_lack(part):
    times = pandas.DataFrame({"t": pandas.date_range("2021-01-01", periods=5840, freq="3h")})
    y = 5.0 * (getattr(times.t.dt, part.replace("weekday", "day_of_week")) == 6)
    model = SGDRegressor().partial_fit(times[:1], y[:1])
    for first in range(1, len(y), 100):
        model.partial_fit(times[first : first + 100], y[first : first + 100])
    learned = model.coef_names_[np.argmax(model.coef_)]
    assert learned == {"month": "t:month=Jun", "weekday": "t:weekday=Sun", "hour": "t:hour=6"}[part]
    assert model.score(times, y) > 0.4


@pytest.mark.filterwarnings("ignore::descend.DataWarning")
def test_a_model_of_format_4_gives_an_unseen_part_the_average_effect():
    """It was trained on working days: 110 on Fridays, and else 100."""
    days = pandas.DataFrame({"day": ["2024-05-03", "2024-05-04", None]})
    predicted = descend.load(FIXTURES / "model_v4.json").predict(days)
    np.testing.assert_allclose(predicted, [110, 102, 102], rtol=1e-12)


def test_a_checkpoint_of_format_4_keeps_its_features_and_strength(program, tmp_path):
    train = ["train", FIXTURES / "orders.csv", "--target", "y", "--loss", "huber"]
    train += ["--ignore", "id,price,review,predicted,day,size", "--penalty", "l2", "--json"]
    checkpoint = FIXTURES / "checkpoint_v4_dates.json"
    for gap in (1e-3, 1e-10):  # The second run starts from the first one's checkpoint.
        saved = tmp_path / f"{gap}.json"
        fit = json.loads(
            program(*train, "--resume", checkpoint, "--checkpoint", saved, "--gap", gap)
        )
        checkpoint = saved
    assert (len(fit["features"]), fit["alpha"]) == (31, 1e-4)
    assert fit["train"]["mse"] == pytest.approx(1.461422e-4, rel=1e-3)
