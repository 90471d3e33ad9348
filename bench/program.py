"""Runs the built programs."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Program:
    build: Path

    def run(self, *arguments: object, **variables: str) -> str:
        command = [str(self.build / "descend"), *map(str, arguments)]
        return subprocess.run(
            command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | variables
        ).stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def describe(self, device: str) -> str:
        for found in self.json("devices")["devices"]:
            if found["name"].startswith(device):
                if found["emulated"] or not found["usable"]:
                    raise SystemExit(f"{device} cannot be timed: {found['description']}")
                return str(found["description"])
        raise SystemExit(f"there is no {device}")

    def bandwidth(self, device: str, threads: int) -> float:
        """In bytes a second, from a quick benchmark whose timings are not kept."""
        with tempfile.TemporaryDirectory() as scratch:
            options = ("--device", device, "--threads", threads, "--quick", "-o", scratch)
            results = json.loads(self.run("bench", *options, "--json", XDG_CACHE_HOME=scratch))
        return float(results["cpu" if device == "cpu" else "gpu"]["bytes_per_second"])


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def best_time(work: Callable[[], object], repeats: int) -> float:
    """Slow work is not repeated."""
    seconds: list[float] = []
    while len(seconds) < repeats and sum(seconds) < 5:
        seconds.append(timed(work))
    return min(seconds)
