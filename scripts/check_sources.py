"""Runs clang-tidy over all the C++ that a build compiles, kernels included.

Usage: check_sources.py BUILD [--alone]
--alone instead compiles by itself each file of the product that a unity build joins to others, so
that a missing include shows.

It reads kernels as the emulator's build compiles them, since clang cannot take nvcc's flags.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OURS = f"{re.escape(str(ROOT))}/(examples|include|kernels|python|src|tests)/"


@dataclass(frozen=True)
class Unit:
    """A file that the compiler was given, and our sources in it."""

    path: str
    sources: set[str]
    compiler: str
    flags: list[str]


def units(build: Path) -> list[Unit]:
    """One for each set of our sources."""
    found: list[Unit] = []
    seen: set[str] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, words = entry["file"], shlex.split(entry["command"])
        sources = {path}
        if "/Unity/" in path:
            sources = set(re.findall(r'#include "(.*)"', Path(path).read_text()))
        sources = {source for source in sources if re.match(OURS, source)}
        if words[0].endswith("nvcc") or sources <= seen:
            continue
        seen |= sources
        dropped = ("-fno-semantic-interposition", "-fno-gnu-unique")
        flags = [word for word in words[1 : words.index("-o")] if word not in dropped]
        found.append(Unit(path, sources, words[0], flags))
    return found


def tidy_command(unit: Unit) -> list[str]:
    return [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{OURS}",
        "--checks=-bugprone-suspicious-include",  # A folder's unit includes its .cpp files.
        unit.path,
        "--",
        *unit.flags,
    ]


def lone_commands(unit: Unit) -> list[list[str]]:
    """The unit itself has compiled its first file with nothing before it."""
    return [
        [unit.compiler, *unit.flags, "-fsyntax-only", source]
        for source in sorted(unit.sources)[1:]
        if not source.startswith(str(ROOT / "tests"))
    ]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def all_pass(name: str, commands: list[list[str]]) -> bool:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands))
    print(f"{name}: {sum(results)} of {len(results)} are clean", flush=True)
    return all(results)


def main() -> int:
    found = units(Path(sys.argv[1]))
    if sys.argv[2:] == ["--alone"]:
        name, commands = "files alone", [each for unit in found for each in lone_commands(unit)]
    else:
        found.sort(key=lambda unit: -len(unit.sources))  # No core then waits for a long last one.
        name, commands = "clang-tidy", [tidy_command(unit) for unit in found]
    return 0 if commands and all_pass(name, commands) else 1


if __name__ == "__main__":
    sys.exit(main())
