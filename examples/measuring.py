"""What the examples' benchmarks share."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20
MSM_YARDSTICK = ("msm/run", "a program that prints the seconds of one unit as JSON")


@dataclass
class Call:
    """One run of vhec: its report, its seconds from start to exit, and its peak bytes of memory."""

    report: dict[str, Any]
    seconds: float
    memory: int

    def time(self, *steps: str) -> float:
        return float(sum(self.report["seconds"][step] for step in steps))


def run(command: Sequence[str | Path], folder: Path | None = None) -> tuple[dict[str, Any], int]:
    """Return the JSON object that a command prints, and its peak memory in bytes."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return json.loads(output), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def call(vhec: Path, folder: Path, *arguments: str | Path) -> Call:
    start = time.perf_counter()
    report, memory = run([vhec, *arguments, "--json"], folder)
    return Call(report, time.perf_counter() - start, memory)


def build() -> Path:
    """Build vhec for release, and return the binary."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    paths = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return next(Path(path) for path in paths if path and Path(path).stem == "vhec")


def add_tools(parser: argparse.ArgumentParser, argument: str, yardstick: tuple[str, str]) -> None:
    """Add the choice of binary, and of a yardstick with this default file and description."""
    name, description = yardstick
    default = f"shared/yardsticks/{name}"
    parser.add_argument(
        argument,
        nargs=None if argument.startswith("-") else "?",
        type=Path,
        default=ROOT.parent / default,
        help=f"{description} (default: ../{default})",
    )
    parser.add_argument("--no-yardstick", action="store_true", help="time vhec alone")
    parser.add_argument("--vhec", type=Path, help="the binary (default: build it for release)")


def find_tools(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Path:
    """Return the binary to measure. A missing yardstick is refused before any build."""
    if not args.no_yardstick and not args.yardstick.is_file():
        parser.error(f"{args.yardstick} does not exist; give its path, or --no-yardstick")
    return Path(args.vhec).resolve() if args.vhec else build()


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose first row is its header."""
    lines = list(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
