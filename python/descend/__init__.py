"""Minibatch stochastic gradient descent for linear models, on NVIDIA GPUs and on CPUs."""

from descend import _core
from descend._core import DeviceError, DivergedError, InputError, WriteError
from descend._devices import Device, devices
from descend._estimators import SGDClassifier, SGDRegressor, load
from descend._messages import DataWarning
from descend._sweep import SweepResult, sweep

__version__ = _core.version
__all__ = [
    "DataWarning",
    "Device",
    "DeviceError",
    "DivergedError",
    "InputError",
    "SGDClassifier",
    "SGDRegressor",
    "SweepResult",
    "WriteError",
    "devices",
    "load",
    "sweep",
]
