"""Print what nvcc made of each kernel, for each card: registers, and FP64 work in its hot loops.

A hot loop is an innermost one that does mostly float32 arithmetic.
Usage: kernel_report.py BUILD
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]{4,})\*/\s+(?:@\S+\s+)?(\S+)([^;]*);", re.MULTILINE)
FP32 = re.compile(r"FFMA|FADD|FMUL")
FP64 = re.compile(r"D(ADD|MUL|FMA|SETP)|.*\.F64|MUFU.*64")


@dataclass(frozen=True)
class Kernel:
    name: str
    card: int
    registers: int
    hot_loops: int
    fp64_in_hot_loops: int


def tool(name: str) -> Path:
    package = distribution(f"nvidia-cuda-{name}")
    return next(Path(str(file.locate())) for file in package.files or [] if file.name == name)


def cuobjdump(option: str, path: Path) -> Iterator[tuple[int, str]]:
    """Each card's part of its output."""
    environment = os.environ | {"NVDISASM_PATH": str(tool("nvdisasm").parent)}
    text = subprocess.check_output([tool("cuobjdump"), option, path], env=environment, text=True)
    for part in text.split("Fatbin elf code:")[1:]:
        yield int(re.findall(r"arch = sm_(\d+)", part)[0]), part


def innermost_loops(code: str) -> list[list[str]]:
    """The operations in each loop that holds no other. A loop ends with a branch backwards."""
    lines = [(int(at, 16), name, rest) for at, name, rest in INSTRUCTION.findall(code)]
    # Slow paths lie after the last exit, and branch back to where they came from.
    end = max(at for at, name, _ in lines if name == "EXIT")
    loops = [
        (int(rest.split()[-1], 16), at)
        for at, name, rest in lines
        if name.startswith("BRA") and int(rest.split()[-1], 16) < at < end
    ]
    return [
        [name for at, name, _ in lines if first <= at <= last]
        for first, last in loops
        if not any(first <= a and b < last for a, b in loops)
    ]


def plain_name(mangled: str) -> str:
    name = subprocess.check_output(["c++filt", mangled], text=True)
    return re.sub(r"^void |descend::|gpu::|\(anonymous namespace\)::", "", name).split("(")[0]


def kernels_in(path: Path) -> Iterator[Kernel]:
    registers = {
        (card, name): int(used)
        for card, text in cuobjdump("-res-usage", path)
        for name, used in re.findall(r"Function (\S+):\s+REG:(\d+)", text)
    }
    for card, text in cuobjdump("-sass", path):
        for function in text.split("Function : ")[1:]:
            name, code = function.split(maxsplit=1)
            loops = [(count(FP32, loop), count(FP64, loop)) for loop in innermost_loops(code)]
            hot = [fp64 for fp32, fp64 in loops if fp32 >= max(fp64, 4)]
            yield Kernel(plain_name(name), card, registers[card, name], len(hot), sum(hot))


def count(kind: re.Pattern[str], operations: list[str]) -> int:
    return sum(bool(kind.match(operation)) for operation in operations)


def kernel_objects(build: Path) -> list[Path]:
    return [Path(line) for line in (build / "kernel_objects.txt").read_text().splitlines()]


def main() -> None:
    kernels = [kernel for path in kernel_objects(Path(sys.argv[1])) for kernel in kernels_in(path)]
    print("card   registers  hot loops  FP64 in them  kernel")
    for k in sorted(kernels, key=lambda kernel: (kernel.name, kernel.card)):
        if not k.name.startswith("cub::"):
            print(
                f"sm_{k.card}{k.registers:>11}{k.hot_loops:>11}{k.fp64_in_hot_loops:>14}  {k.name}"
            )


if __name__ == "__main__":
    main()
