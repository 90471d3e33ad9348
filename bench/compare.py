"""Times descend beside its peers, and writes a table, JSON and a plot. See docs/performance.md."""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from program import Program

PARTS = ["optimum", "default", "cv", "batches", "tasks", "tables", "ranks"]
PEERS = {
    "cpu": (
        "sklearn",
        "liblinear",
        "snapml",
        "skglm",
        "glum",
        "rehline",
        "torch",
        "pyarrow",
        "vowpalwabbit",
    ),
    "cuda": ("sklearn", "torch", "cuml"),
}


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, choices=[1, 2], default=1, help="on the CPU")
    parser.add_argument("--repeats", type=int, help="the best counts; default 3, on a GPU 1")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--build", type=Path, default=build, help="the folder of the programs")
    parser.add_argument("--output", type=Path, default=build / "benchmark")
    return parser.parse_args()


def peer_versions(device: str) -> dict[str, str]:
    """By the name of the module. One that is not installed is "missing"."""
    packages = importlib.metadata.packages_distributions()
    return {
        module: importlib.metadata.version(packages[module][0]) if module in packages else "missing"
        for module in PEERS[device]
    }


def write_by_rename(path: Path, text: str) -> None:
    unfinished = path.with_name(f".{path.name}")
    unfinished.write_text(text + "\n")
    unfinished.replace(path)


def main() -> int:
    arguments = parse_arguments()
    device, on_cpu = arguments.device, arguments.device == "cpu"
    threads = arguments.threads if on_cpu else len(os.sched_getaffinity(0))
    repeats = arguments.repeats or (3 if on_cpu else 1)
    # The peers read these as they load.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(threads)
    os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn needs it for tensors.
    import batch_sizes
    import cross_validation
    import default_fit
    import optimum
    import ranks
    import tables
    import tasks

    sys.path.insert(0, str(arguments.build / "python"))
    if not on_cpu:
        import gpu_fits  # It imports PyTorch, whose cuBLAS is then the one that is loaded.
    program = Program(arguments.build)
    hardware = program.describe(device)
    ceiling = program.bandwidth(device, threads)
    versions = peer_versions(device)
    peers = ", ".join(f"{name} {version}" for name, version in versions.items())
    heading = f"{hardware}; {ceiling / 1e9:.1f} GB/s; {peers}"
    print(heading, flush=True)
    arguments.output.mkdir(parents=True, exist_ok=True)
    stem = arguments.output / "-".join(filter(None, [device, arguments.only]))
    found: dict[str, list[Any]] = {
        key: []
        for key in ("optimum", "batch_sizes", "tasks", "cv", "tables", "default", "gpu_fits")
    }
    races, timings, outcomes, searches, comparisons, defaults, on_gpu = found.values()

    def report_text() -> str:
        lines = [heading, ""]
        lines += [*optimum.table(races), ""] if races else []
        lines += [*default_fit.table(defaults), ""] if defaults else []
        lines += [*gpu_fits.table(on_gpu), ""] if on_gpu else []
        lines += [*cross_validation.table(searches), ""] if searches else []
        lines += [*tables.table(comparisons), ""] if comparisons else []
        lines += [*batch_sizes.table(timings, device), ""] if timings else []
        return "\n".join(lines + (tasks.table(outcomes) if outcomes else []))

    def collect(kept: list[Any], results: Iterable[Any]) -> None:
        """The files are written after each result, so a run that is cut short keeps the rest."""
        for result in results:
            print(result, flush=True)
            kept.append(result)
            report = {"hardware": hardware, "threads": threads, "bytes_per_second": ceiling}
            report |= {"peers": versions} | {key: [*map(asdict, found[key])] for key in found}
            write_by_rename(stem.with_suffix(".json"), json.dumps(report, indent=1))
            write_by_rename(stem.with_suffix(".md"), report_text())

    parts = [arguments.only] if arguments.only else PARTS
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "optimum" in parts and on_cpu:
            collect(races, optimum.measure(threads, repeats))
        if "default" in parts and on_cpu:
            collect(defaults, default_fit.measure(threads, repeats))
        elif "default" in parts:
            collect(on_gpu, gpu_fits.measure(device))
        if "cv" in parts and on_cpu:
            collect(searches, cross_validation.measure(threads, repeats))
        if "batches" in parts:
            collect(
                timings, batch_sizes.measure(program, scratch, device, threads, repeats, ceiling)
            )
        if "tasks" in parts and on_cpu:
            collect(outcomes, tasks.measure(program, scratch, threads, repeats))
        if "tables" in parts and on_cpu:
            collect(comparisons, tables.measure(arguments.build / "descend", scratch, repeats))
        if "ranks" in parts and on_cpu and (arguments.build / "libdescend_mpi.so").exists():
            collect(comparisons, ranks.measure(arguments.build / "descend", scratch, repeats))
    if timings and importlib.util.find_spec("matplotlib"):
        batch_sizes.plot(timings, hardware, stem.with_suffix(".png"))
    print("", report_text(), f"Written to {arguments.output}", sep="\n")

    if timings and all(each.solver == "descend" for each in timings):
        sys.exit("No peer is installed, so nothing was compared.")
    fell_short = "default" in parts and not on_cpu and not gpu_fits.all_reached(on_gpu)
    if fell_short or not all(each.gap <= optimum.NEAR_ENOUGH for each in races):
        sys.exit("descend ended short of an optimum, so its time is no fair comparison.")
    if not all(each.same_loss for each in timings):
        sys.exit("A peer reached another loss, so its time is no fair comparison.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
