"""A default fit from CSV shards: two MPI ranks beside one process, each on one thread."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tables import Comparison

SHARDS = 4
# Rows in a shard, features and classes.
PROBLEMS = [(1_000_000, 50, 2), (100_000, 100, 10)]


def write_shards(program: Path, folder: Path, rows: int, features: int, classes: int) -> list[Path]:
    whole = folder / "whole.csv"
    size = ["--rows", SHARDS * rows, "--features", features, "--classes", classes]
    subprocess.run([program, "generate", *map(str, size), "-o", whole], check=True)
    paths = [folder / f"part-{number}.csv" for number in range(SHARDS)]
    with whole.open("rb") as lines:
        header = next(lines)
        for path in paths:
            with path.open("wb") as shard:
                shard.write(header)
                shard.writelines(next(lines) for _ in range(rows))
    whole.unlink()
    return paths


def timed(command: list[Any]) -> tuple[float, dict[str, Any]]:
    began = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - began, json.loads(output)


def measure(program: Path, folder: Path, repeats: int) -> Iterator[Comparison]:
    """Times are of the whole command, with the launcher's start."""
    for rows, features, classes in PROBLEMS:
        paths = write_shards(program, folder, rows, features, classes)
        options = ["--target", "y", "--loss", "log_loss", "--threads", "1", "--device", "cpu"]
        alone = [program, "train", *paths, *options, "--json"]
        shared = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", *alone]
        runs = [(timed(alone), timed([*shared, "--distributed"])) for _ in range(repeats)]
        (one_seconds, one), (seconds, two) = (
            min(side, key=lambda run: run[0]) for side in zip(*runs, strict=True)
        )
        yield Comparison(
            f"2 ranks, {SHARDS * rows:,} × {features}, {classes} classes",
            seconds,
            "one process",
            one_seconds,
            f"log loss {two['train']['log_loss']:.6f} against {one['train']['log_loss']:.6f}; "
            f"{two['passes']} passes, {two['exchanges']} exchanges of "
            f"{two['exchanged_bytes'] / 1e6:.1f} MB",
        )
