"""Large default fits, on rows that PyTorch makes on the GPU, and their objectives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

ROWS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Job:
    name: str
    rows: int
    features: int
    classes: int  # 0 for least squares.
    options: dict[str, Any] = field(default_factory=dict)
    skewed: bool = False  # The first column is log-normal.
    values_per_row: int = 0  # If set, the rows are hashed categories, and sparse.


# The quick ones come first.
JOBS = [
    Job("logistic", 10_000_000, 100, 2),
    Job("log-normal column", 10_000_000, 100, 2, skewed=True),
    Job("least squares", 100_000, 1000, 0),
    Job("probe of 2,048", 1_281_167, 2048, 1000, {"alpha": 1e-4, "gap": 1e-4}),
    Job("sparse", 45_000_000, 1 << 20, 2, {"alpha": 1e-6, "gap": 1e-4}, values_per_row=39),
    Job("probe of 768", 1_281_167, 768, 1000),
]


class Rows:
    """A job's rows, which are the same each time. Weights are for standardised columns."""

    def __init__(self, job: Job, device: str) -> None:
        torch.manual_seed(0)
        self.job, self.device = job, device
        self.outputs = job.classes if job.classes > 2 else 1
        self.x = self._categories() if job.values_per_row else self._numbers()
        self.spreads: Any = torch.ones(job.features, device=device)
        self.centres: Any = torch.zeros(job.features, device=device)
        if not job.values_per_row:
            self.spreads, self.centres = torch.std_mean(self.x, dim=0, correction=0)
        truth = torch.randn(job.features, self.outputs, device=device)
        truth *= 3 / (job.values_per_row or job.features) ** 0.5
        self.y = torch.cat([self._labels(self._times(part, truth)) for part in self._parts()])

    def _numbers(self) -> Any:
        """Columns of unlike scales that share a few factors."""
        rows, features = self.job.rows, self.job.features
        x = torch.randn(rows, features, device=self.device)
        loadings = torch.randn(16, features, device=self.device) / 4
        x.addmm_(torch.randn(rows, 16, device=self.device), loadings)
        if self.job.skewed:
            x[:, 0] = (2 * x[:, 0]).exp()
        return x.mul_(torch.logspace(-1, 1, features, device=self.device))

    def _categories(self) -> Any:
        """Each row's columns, one from each field. Most categories are rare."""
        rows, fields = self.job.rows, self.job.values_per_row
        size = self.job.features // fields
        draws = torch.rand(rows, fields, device=self.device).pow_(4).mul_(size - 1).int()
        return draws.add_(torch.arange(fields, device=self.device, dtype=torch.int32) * size)

    def _labels(self, p: Any) -> Any:
        if self.job.classes == 0:
            return p[:, 0] + torch.randn(len(p), device=self.device)
        if self.outputs == 1:
            return (torch.rand(len(p), device=self.device) < p[:, 0].sigmoid()).long()
        return (p - torch.empty_like(p).exponential_().log_()).argmax(dim=1)

    @cached_property
    def standard(self) -> Any:
        return self.x if self.job.values_per_row else (self.x - self.centres).div_(self.spreads)

    def _parts(self) -> Iterator[slice]:
        """With one output there is room for all of the dense rows at once."""
        whole = self.outputs == 1 and not self.job.values_per_row
        size = self.job.rows if whole else ROWS_AT_ONCE * (16 if self.job.values_per_row else 1)
        return (slice(first, first + size) for first in range(0, self.job.rows, size))

    def _times(self, part: slice, w: Any) -> Any:
        x = self.standard[part]
        return (
            torch.nn.functional.embedding_bag(x, w, mode="sum")
            if self.job.values_per_row
            else x @ w
        )

    def on_host(self) -> Any:
        x = self.x.cpu().numpy()
        if not self.job.values_per_row:
            return x
        import scipy.sparse

        starts = np.arange(0, x.size + 1, x.shape[1], dtype=np.int32)
        shape = (self.job.rows, self.job.features)
        return scipy.sparse.csr_array((np.ones(x.size, np.float32), x.ravel(), starts), shape)

    def objective(self, w: Any, c: Any, alpha: float, gradient: bool = False) -> float:
        """The gradient is written out, which is several times faster than autograd."""
        total = alpha / 2 * w.square().sum(dtype=torch.float64)
        if gradient:
            w.grad, c.grad = alpha * w, torch.zeros_like(c)
        for part in self._parts():
            losses, slopes = self._terms(self._times(part, w).add_(c), self.y[part])
            total += losses.sum(dtype=torch.float64) / self.job.rows
            if not gradient:
                continue
            x, slopes = self.standard[part], slopes.div_(self.job.rows)
            c.grad += slopes.sum(dim=0)
            if self.job.values_per_row:
                w.grad[:, 0].index_add_(0, x.ravel(), slopes.expand(x.shape).ravel())
            else:
                w.grad.addmm_(x.T, slopes)
        return float(total)

    def _terms(self, p: Any, y: Any) -> tuple[Any, Any]:
        if self.job.classes == 0:
            residuals = p - y[:, None]
            return residuals.square() / 2, residuals
        if self.outputs == 1:
            return torch.nn.functional.softplus(p[:, 0] * (1 - 2 * y)), p.sigmoid().sub_(y[:, None])
        logs = p.log_softmax(dim=1)
        own = torch.arange(len(p), device=p.device), y
        losses, slopes = -logs[own], logs.exp_()
        slopes[own] -= 1
        return losses, slopes

    def weights_of(self, model: Any, standardised: bool) -> tuple[Any, Any]:
        """From a fitted estimator of any library."""
        coef, intercept = (
            torch.as_tensor(each, device=self.device).float()
            for each in (model.coef_, model.intercept_)
        )
        w, c = coef.reshape(self.outputs, -1).T, intercept.reshape(-1)
        return (w, c) if standardised else (w * self.spreads[:, None], c + self.centres @ w)
