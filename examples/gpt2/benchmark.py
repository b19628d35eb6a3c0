#!/usr/bin/env python3
"""Time the proof of GPT-2's generation, in units of a multi-scalar multiplication.

Every role runs in a process of its own, on all cores, from an empty vhec cache. Half of each
sequence is prompt and half is generated. Prints Markdown tables.
"""

import argparse
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from measuring import MIB, ROOT, Call, build, call, markdown, run

SOURCE = Path(__file__).resolve().with_name("gpt2.vhe")
# "Once upon a time, there was a", repeated to make longer prompts.
PROMPT = (7454, 2402, 257, 640, 11, 612, 373, 257)
LENGTHS = (16, 64, 256, 1024)


@dataclass
class Figures:
    """The server's and the verifier's fastest runs on one sequence."""

    tokens: int
    proved: Call
    verified: Call
    memory: int


def measure(vhec: Path, folder: Path, tokens: int, repeats: int) -> Figures:
    """Play client, server and verifier, in a folder that holds the key."""
    generated = tokens // 2
    prompt = list(itertools.islice(itertools.cycle(PROMPT), tokens - generated))
    (folder / "prompt.json").write_text(json.dumps({"prompt": prompt, "max_tokens": generated}))
    key, request = ("--key", "circuit.vk"), ("--input", "request.bin")
    asked = ("--input", "prompt.json", "--no-stop")
    call(vhec, folder, "request", *key, *asked, "--out", "request.bin")
    proofs = [call(vhec, folder, "prove", SOURCE, *request, "--out", ".") for _ in range(repeats)]
    checks = [call(vhec, folder, "verify", "response.bin", *key, *request) for _ in range(repeats)]
    if len(checks[0].report["outputs"][0]) != generated:
        sys.exit(f"the answer does not have {generated} tokens")
    return Figures(
        tokens=tokens,
        proved=min(proofs, key=lambda proof: proof.time("evaluate", "prove")),
        verified=min(checks, key=lambda check: check.seconds),
        memory=max(proof.memory for proof in proofs),
    )


def table(columns: Sequence[Figures], timed: Callable[[float], str]) -> str:
    rows: dict[str, Callable[[Figures], str]] = {
        "evaluate + prove": lambda f: timed(f.proved.time("evaluate", "prove")),
        "the same, a token": lambda f: timed(f.proved.time("evaluate", "prove") / f.tokens),
        "evaluate alone": lambda f: timed(f.proved.time("evaluate")),
        "server's start-up": lambda f: timed(f.proved.time("setup")),
        "verify": lambda f: timed(f.verified.seconds),
        "proof": lambda f: f"{f.proved.report['proof_bytes'] / 1024:,.0f} KiB",
        "server's peak memory": lambda f: f"{f.memory / MIB:,.0f} MiB",
    }
    header = ["figure", *(f"{figures.tokens:,} tokens" for figures in columns)]
    return markdown([header, *([name, *map(cell, columns)] for name, cell in rows.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "yardstick",
        nargs="?",
        type=Path,
        default=ROOT.parent / "shared/yardsticks/msm/run",
        help="a program that prints the seconds of one unit as JSON "
        "(default: ../shared/yardsticks/msm/run)",
    )
    parser.add_argument("--no-yardstick", action="store_true", help="give seconds only")
    parser.add_argument("--vhec", type=Path, help="the binary (default: build it for release)")
    parser.add_argument("--tokens", type=int, action="append", help=f"default: {LENGTHS}")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    args = parser.parse_args()
    lengths = args.tokens or LENGTHS
    if args.repeats < 1 or not all(2 <= tokens <= 1024 for tokens in lengths):
        parser.error("--repeats must be at least 1, and --tokens from 2 to 1024")
    if not args.no_yardstick and not args.yardstick.is_file():
        parser.error(f"{args.yardstick} does not exist; give its path, or --no-yardstick")

    vhec = args.vhec.resolve() if args.vhec else build()
    unit = None if args.no_yardstick else run([args.yardstick.resolve()])[0]["seconds"]

    def timed(seconds: float) -> str:
        return f"{seconds:.3f} s" + (f" ({seconds / unit:.2f} units)" if unit else "")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["VHE_CACHE"] = str(folder / "cache")
        # Downloads the model if need be, which is no part of the setup's time.
        call(vhec, folder, "run", SOURCE, "--prompt", "a", "--max-tokens", "1")
        setup = call(vhec, folder, "setup", SOURCE, "--out", ".")
        instructions = call(vhec, folder, "info", SOURCE).report["instructions"]
        scale = f"; one unit is {unit:.3f} s" if unit else ""
        print(f"{os.cpu_count()} cores, {instructions}, best of {args.repeats}{scale}\n")
        once = [
            ["figure", "once a model"],
            ["first setup", timed(setup.seconds)],
            ["its peak memory", f"{setup.memory / MIB:,.0f} MiB"],
            ["`circuit.vk`", f"{setup.report['key_bytes'] / 1024:,.0f} KiB"],
            ["security bits", str(setup.report["security_bits"])],
        ]
        print(markdown(once), end="\n\n", flush=True)
        print(table([measure(vhec, folder, tokens, args.repeats) for tokens in lengths], timed))


if __name__ == "__main__":
    main()
