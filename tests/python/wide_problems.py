"""Seeded problems that are wide, badly scaled or nearly dependent, and their optima by NumPy.

As a program it tries those with seeds from FIRST up to END, and prints the worst:

    python tests/python/wide_problems.py FIRST END
"""

import itertools
import sys
import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.special import expit, logsumexp, softmax

import descend

CLASSIFIERS = ["log_loss", "hinge", "squared_hinge", "modified_huber"]
ROBUST = ["huber", "epsilon_insensitive", "quantile"]
COUNTS = ["poisson", "tweedie"]
LOSSES = [*CLASSIFIERS, *ROBUST, *COUNTS, "squared_error", "squared_epsilon_insensitive"]
OBJECTIVES = list(itertools.product(LOSSES, ["l2", "l1", "elasticnet", None]))
EPSILON, QUANTILE, L1_RATIO = 0.1, 0.8, 0.5


def common_factor(rng, rows, features):
    return rng.normal(size=(rows, features)) + rng.uniform(0, 5) * rng.normal(size=(rows, 1))


def falling_spectrum(rng, rows, features):
    values = np.arange(1.0, features + 1) ** -rng.uniform(0.5, 2)
    return rng.normal(size=(rows, features)) * values @ rng.normal(size=(features, features))


def near_copies(rng, rows, features):
    x = rng.normal(size=(rows, features))
    x[:, 1::2] = x[:, :-1:2] + 10 ** rng.uniform(-4, -1) * x[:, 1::2]
    x[rows // 2 :: 4] = x[: len(x[rows // 2 :: 4])]
    return x


def words(rng, rows, features):
    chances = np.minimum(3 / np.arange(1, features + 1), 0.4)
    x = (rng.random((rows, features)) < chances) * rng.uniform(0.5, 2, (rows, features))
    x[:, -10:] = x[:, 10:20]
    return x


def clock_beside_categories(rng, rows, features):
    visits = rng.integers(features - 2, size=rows)
    clock = 10 ** rng.uniform(1, 4) * rng.random(features)[visits] + rng.random(rows)
    return np.column_stack([clock, rng.normal(size=rows), np.eye(features - 2)[visits]])


KINDS = [common_factor, falling_spectrum, near_copies, words, clock_beside_categories]


def ramp(x, width):
    """max(x, 0) with its kink rounded, and two derivatives."""
    root = np.hypot(x, width)
    value = np.where(x > 0, (root + x) / 2, width**2 / 2 / (root + np.abs(x) + 1e-300))
    return np.array([value, value / (root + 1e-300), width**2 / 2 / (root**3 + 1e-300)])


def of_linear(terms, slope):
    return np.array([terms[0], terms[1] * slope, terms[2] * slope**2])


def squared(terms):
    return np.array(
        [terms[0] ** 2, 2 * terms[0] * terms[1], 2 * (terms[1] ** 2 + terms[0] * terms[2])]
    )


def loss_terms(loss, p, y, width):
    r = p - y
    if loss == "squared_error":
        return np.array([r * r / 2, r, np.ones_like(r)])
    if loss == "log_loss":
        return np.array([np.logaddexp(0, -p * y), -y * expit(-p * y), expit(p) * expit(-p)])
    if loss == "poisson":
        mean = np.exp(p)
        return np.array([mean - y - y * (p - np.log(y + (y == 0))), mean - y, mean])
    if loss == "tweedie":
        up, down = np.exp(p / 2), y * np.exp(-p / 2 * (y > 0))
        return np.array([2 * (up + down) - 4 * np.sqrt(y), up - down, (up + down) / 2])
    if loss == "quantile":
        return (1 - QUANTILE) * ramp(r, width) + QUANTILE * of_linear(ramp(-r, width), -1)
    if loss in CLASSIFIERS:
        short = of_linear(ramp(1 - p * y, width), -y)
        beyond = squared(of_linear(ramp(-1 - p * y, width), -y)) * (loss == "modified_huber")
        return short if loss == "hinge" else squared(short) - beyond
    sides = [of_linear(ramp(sign * r - EPSILON, width), sign) for sign in (1, -1)]
    if loss == "epsilon_insensitive":
        return sum(sides)
    beyond = sum(map(squared, sides))
    return loss_terms("squared_error", p, y, 0) - beyond / 2 if loss == "huber" else beyond


@dataclass
class Problem:
    """In the units that the penalty applies in. `x` ends with a column for any intercept."""

    x: np.ndarray
    y: np.ndarray
    shares: np.ndarray
    loss: str
    l1: np.ndarray
    l2: np.ndarray
    outputs: int

    def terms(self, weights, width):
        """The objective, its derivatives in the predictions, and the penalty's in the weights."""
        p = self.x @ weights.T
        own = self.y[:, None] == np.arange(self.outputs)
        if self.outputs > 1 and self.loss == "log_loss":
            q = softmax(p, axis=1)
            values, slopes = logsumexp(p, axis=1) - p[own], q - own
            bends = q[:, :, None] * (np.eye(self.outputs) - q[:, None, :])
        else:
            y = 2.0 * own - 1 if self.outputs > 1 else self.y[:, None]
            values, slopes, bends = loss_terms(self.loss, p, y, width)
            values, bends = values.sum(axis=1), bends.clip(0)[:, :, None] * np.eye(self.outputs)
        sizes = ramp(weights, width) + of_linear(ramp(-weights, width), -1)
        penalty = self.l1 * sizes + self.l2 * np.array([weights**2 / 2, weights, weights**0])
        return self.shares @ values + penalty[0].sum(), slopes, bends, penalty

    def objective(self, weights):
        return self.terms(weights, 0)[0]

    def newton_step(self, weights, width):
        value, slopes, bends, penalty = self.terms(weights, width)
        weighted = self.x.T * self.shares
        gradient = ((weighted @ slopes).T + penalty[1]).ravel()
        outputs = range(self.outputs)
        hessian = np.block([[weighted * bends[:, k, m] @ self.x for m in outputs] for k in outputs])
        diagonal = np.diag_indices_from(hessian)
        hessian[diagonal] = (hessian[diagonal] + penalty[2].ravel()) * (1 + 1e-13) + 1e-30
        sizes = np.sqrt(hessian[diagonal])
        step = -np.linalg.solve(hessian / sizes / sizes[:, None], gradient / sizes) / sizes
        return value, step.reshape(weights.shape), -gradient @ step

    def optimum(self):
        """Newton's method, with the kinks rounded less and less."""
        weights = np.zeros((self.outputs, self.x.shape[1]))
        least = self.objective(weights)
        for width in 10.0 ** -np.arange(13):
            for _ in range(40):
                value, step, gain = self.newton_step(weights, width)
                for length in 0.5 ** np.arange(60):
                    if self.terms(weights + length * step, width)[0] <= value - length * gain / 4:
                        weights = weights + length * step
                        break
                if gain <= max(1e-12, width * 1e-3) * value + 1e-20:
                    break
            least = min(least, self.objective(weights))
        return least


def targets_for(loss, signal, classes, rng):
    y = signal / signal.std() + 10 ** rng.uniform(-1.5, 0) * rng.normal(size=len(signal))
    if loss in CLASSIFIERS:
        ranks = y.argsort().argsort() * classes // len(y)
        return ranks if classes > 2 else 2.0 * ranks - 1
    return rng.poisson(3 * np.exp(y.clip(-3, 3))) * 1.0 if loss in COUNTS else y


def in_unit(loss, y, weights, intercept):
    """The targets in the unit that descend would scale them to, so that it changes nothing."""
    if loss in CLASSIFIERS:
        return y
    if loss in COUNTS:
        return y / np.average(y, weights=weights)
    if loss in ROBUST:
        y = y - intercept * np.quantile(y, 0.5, method="higher")
        return y / (1.4826 * np.quantile(np.abs(y[y != 0]), 0.5, method="higher"))
    y = y - intercept * np.average(y, weights=weights)
    return y / np.sqrt(np.average(y**2, weights=weights))


def scaling_of(x, intercept):
    """The centres and spreads of docs/defaults.md."""
    counts = np.count_nonzero(x, axis=0)
    rare = 2 * counts < len(x)
    centres = np.where(rare, 0, x.mean(axis=0)) * intercept
    spreads = np.sqrt(((x - centres) ** 2).sum(axis=0) / np.where(rare, counts.clip(1), len(x)))
    return centres, np.where(spreads > 0, spreads, 1)


def try_problem(seed, **options):
    """What the fit said, with its true gap as a multiple of the one asked for."""
    rng = np.random.default_rng(seed)
    loss, penalty = OBJECTIVES[seed % len(OBJECTIVES)]
    kind = KINDS[rng.integers(len(KINDS))]
    classes = 3 if loss in CLASSIFIERS and rng.random() < 0.25 else 2
    outputs = classes if classes > 2 else 1
    features = 2 * rng.integers(60, 80 if outputs > 1 else 150)
    rows = int(features * rng.choice([0.15, 0.5, 1.2, 4]))
    x = kind(rng, rows, features)
    # Half of the signal lies where the columns vary least.
    left, values, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    faint = left[:, values > 1e-7 * values[0]][:, -1]
    strong = x @ (rng.normal(size=features) * (rng.random(features) < 0.2))
    y = targets_for(loss, faint / faint.std() + strong / (strong.std() + 1e-9), classes, rng)

    scales, intercept = rng.random() < 0.7, rng.random() < 0.85
    x *= 10 ** rng.uniform(-1, 1, features)
    sample_weights = rng.uniform(0.1, 3, rows) if rng.random() < 0.3 else np.ones(rows)
    y = in_unit(loss, y, sample_weights, intercept)
    alpha, gap = 10 ** rng.uniform(-6, -1), rng.choice([1e-3, 1e-6, 1e-6])
    estimator = descend.SGDClassifier if loss in CLASSIFIERS else descend.SGDRegressor
    model = estimator(loss=loss, penalty=penalty, alpha=alpha if penalty else None, gap=gap)
    model.set_params(fit_intercept=intercept, scale="auto" if scales else "none", device="cpu")
    model.set_params(**{"l1_ratio": L1_RATIO} if penalty == "elasticnet" else {}, **options)
    model.set_params(**{"quantile": QUANTILE} if loss == "quantile" else {})
    is_sparse = np.count_nonzero(x) < x.size / 4
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(scipy.sparse.csr_array(x) if is_sparse else x, y, sample_weight=sample_weights)

    centres, spreads = scaling_of(x, intercept) if scales else (np.zeros(features), 1)
    scaled = np.column_stack([(x - centres) / spreads, np.full(rows, 1.0 * intercept)])
    l1 = {"l1": 1, "elasticnet": L1_RATIO}.get(penalty, 0)
    strengths = np.append(np.full(features, alpha if penalty else 0), 0)
    shares = sample_weights / (sample_weights.sum() if scales else rows)
    problem = Problem(scaled, y, shares, loss, l1 * strengths, (1 - l1) * strengths, outputs)
    coef = np.atleast_2d(model.coef_)
    weights = np.column_stack([coef * spreads, model.intercept_ + coef @ centres])
    with np.errstate(all="ignore"):
        reached, least = problem.objective(weights), problem.optimum()
        unit = max(least, 1e-6 * problem.objective(0 * weights))
    # On a kink, the rounding of a prediction is a loss.
    reached -= np.finfo(float).eps * np.mean(np.abs(x) @ np.abs(coef).T)
    summary = model.summary_
    return {
        "seed": seed,
        "problem": f"{loss}, {penalty} {alpha:.0e}, {kind.__name__} {rows} × {features}, "
        f"{classes=}, {scales=}, {intercept=}, gap {gap:.0e}",
        "gaps": (reached - least) / unit / gap,
        **{key: summary[key] for key in ("stop_reason", "solver", "passes", "seconds", "warnings")},
    }


if __name__ == "__main__":
    import pandas

    results = pandas.DataFrame(map(try_problem, range(*map(int, sys.argv[1:]))))
    converged = results[results.stop_reason == "converged"]
    print(results.value_counts(["solver", "stop_reason"]))
    print(converged.nlargest(10, "gaps").drop(columns="warnings").to_string())
