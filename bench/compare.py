"""Times descend beside its peers, and writes a table, JSON and a plot. See docs/performance.md."""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from program import Program


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, choices=[1, 2], default=1, help="on the CPU")
    parser.add_argument("--repeats", type=int, help="the best counts; default 3, on a GPU 1")
    parser.add_argument("--only", choices=["optimum", "batches", "tasks"])
    parser.add_argument("--build", type=Path, default=build, help="the folder of the programs")
    parser.add_argument("--output", type=Path, default=build / "benchmark")
    return parser.parse_args()


def peer_versions() -> dict[str, str]:
    packages = importlib.metadata.packages_distributions()
    return {
        packages[module][0]: importlib.metadata.version(packages[module][0])
        for module in ("sklearn", "liblinear", "snapml", "torch", "cuml", "pyarrow")
        if module in packages
    }


def main() -> int:
    arguments = parse_arguments()
    device, on_cpu = arguments.device, arguments.device == "cpu"
    threads = arguments.threads if on_cpu else len(os.sched_getaffinity(0))
    repeats = arguments.repeats or (3 if on_cpu else 1)
    # The peers read these as they load.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(threads)
    import batch_sizes
    import optimum
    import tasks

    program = Program(arguments.build)
    hardware = program.describe(device)
    ceiling = program.bandwidth(f"cpu/threads:{threads}" if on_cpu else "cuda")
    races, timings, outcomes = [], [], []
    parts = [arguments.only] if arguments.only else ["batches"] + ["optimum", "tasks"] * on_cpu
    if "optimum" in parts:
        sys.path.insert(0, str(arguments.build / "python"))
        races = optimum.measure(device, threads, repeats)
    with tempfile.TemporaryDirectory() as scratch:
        if "batches" in parts:
            timings = batch_sizes.measure(program, Path(scratch), device, threads, repeats, ceiling)
        if "tasks" in parts and on_cpu:
            outcomes = tasks.measure(program, Path(scratch), threads, repeats)

    versions = peer_versions()
    peers = ", ".join(f"{name} {version}" for name, version in versions.items())
    lines = [f"{hardware}; {ceiling / 1e9:.1f} GB/s; {peers}", ""]
    lines += [*optimum.table(races), ""] if races else []
    lines += [*batch_sizes.table(timings, device), ""] if timings else []
    lines += tasks.table(outcomes) if outcomes else []
    report = {
        "hardware": hardware,
        "threads": threads,
        "bytes_per_second": ceiling,
        "peers": versions,
        "optimum": [asdict(each) for each in races],
        "batch_sizes": [asdict(each) for each in timings],
        "tasks": [asdict(each) for each in outcomes],
    }
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / f"{device}.md").write_text("\n".join(lines) + "\n")
    (arguments.output / f"{device}.json").write_text(json.dumps(report, indent=1) + "\n")
    if timings and importlib.util.find_spec("matplotlib"):
        batch_sizes.plot(timings, hardware, arguments.output / f"{device}.png")
    print("", *lines, f"\nWritten to {arguments.output}", sep="\n")

    if timings and all(each.solver == "descend" for each in timings):
        sys.exit("No peer is installed, so nothing was compared.")
    if not all(each.gap <= optimum.NEAR_ENOUGH for each in races):
        sys.exit("descend ended short of an optimum, so its time is no fair comparison.")
    if not all(each.same_loss for each in timings):
        sys.exit("A peer reached another loss, so its time is no fair comparison.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
