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
from measuring import MIB, MSM_YARDSTICK, Call, add_tools, call, find_tools, markdown, run

SOURCE = Path(__file__).resolve().with_name("gpt2.vhe")
# "Once upon a time, there was a", repeated to make longer prompts.
PROMPT = (7454, 2402, 257, 640, 11, 612, 373, 257)
LENGTHS = (16, 64, 256, 1024)
KEY, REQUEST = ("--key", "circuit.vk"), ("--input", "request.bin")


@dataclass
class Figures:
    """The server's and the verifier's fastest runs on one sequence."""

    tokens: int
    proved: Call
    verified: Call
    memory: int


def ask(vhec: Path, folder: Path, tokens: int, requests: int = 1) -> None:
    """Write a request of so many different prompts, in a folder that holds the key."""
    generated = tokens // 2
    prompt = list(itertools.islice(itertools.cycle(PROMPT), tokens - generated))
    prompts = [[prompt[0] + index, *prompt[1:]] for index in range(requests)]
    lines = [json.dumps({"prompt": ids, "max_tokens": generated}) for ids in prompts]
    (folder / "prompts.jsonl").write_text("\n".join(lines))
    asked = ("--input", "prompts.jsonl", "--no-stop")
    call(vhec, folder, "request", *KEY, *asked, "--out", "request.bin")


def measure(vhec: Path, folder: Path, tokens: int, repeats: int, requests: int = 1) -> Figures:
    """Play client, server and verifier."""
    ask(vhec, folder, tokens, requests)
    proofs = [call(vhec, folder, "prove", SOURCE, *REQUEST, "--out", ".") for _ in range(repeats)]
    checks = [call(vhec, folder, "verify", "response.bin", *KEY, *REQUEST) for _ in range(repeats)]
    if len(checks[0].report["outputs"][0]) != tokens // 2:
        sys.exit(f"the answer does not have {tokens // 2} tokens")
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


def packing(vhec: Path, folder: Path, repeats: int) -> str:
    """Compare 12 requests of 16 tokens in one proof with one such request alone."""
    rows = [["for each request", "evaluate + prove", "verify", "proof"]]
    for name, requests in ("separate", 1), ("packed", 12):
        figures = measure(vhec, folder, 16, repeats, requests)
        proving, size = (
            figures.proved.time("evaluate", "prove"),
            figures.proved.report["proof_bytes"],
        )
        times = [f"{seconds / requests:.3f} s" for seconds in (proving, figures.verified.seconds)]
        rows.append([name, *times, f"{size / requests / 1024:,.0f} KiB"])
    return markdown(rows)


def audits(vhec: Path, folder: Path, repeats: int) -> str:
    """Compare samples of a 64-token sequence with its full proof. They share one challenge."""
    full = measure(vhec, folder, 64, repeats).proved.time("prove")
    agreed, out = ("--samples", "0"), ("--out", ".")
    seals = [call(vhec, folder, "seal", SOURCE, *REQUEST, *agreed, *out) for _ in range(repeats)]
    seal = min(sealed.time("seal") for sealed in seals)
    call(vhec, folder, "challenge", "manifest.bin", *KEY, *REQUEST, *agreed, "--out", "draw.bin")
    rows = [["samples", "seal + prove", "of a full proof", "manifest + proof", "one false chunk"]]
    for samples in "0", "2", "3", "5", "10", "all":
        demand = (*REQUEST, "--samples", samples)
        prove = ("prove", SOURCE, *demand, "--challenge", "draw.bin", *out)
        seconds = seal + min(call(vhec, folder, *prove).time("prove") for _ in range(repeats))
        verdict = call(vhec, folder, "verify", "response.bin", *KEY, *demand).report
        size, odds = f"{verdict['proof_bytes'] / 1024:,.0f} KiB", f"{verdict['detection']:.0%}"
        rows.append([samples, f"{seconds:.2f} s", f"{seconds / full:.0%}", size, odds])
    return markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_tools(parser, "yardstick", MSM_YARDSTICK)
    parser.add_argument("--tokens", type=int, action="append", help=f"default: {LENGTHS}")
    parser.add_argument("--packing", action="store_true", help="also time packed requests")
    parser.add_argument("--audits", action="store_true", help="also time sampled audits")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    args = parser.parse_args()
    lengths = args.tokens or LENGTHS
    if args.repeats < 1 or not all(2 <= tokens <= 1024 for tokens in lengths):
        parser.error("--repeats must be at least 1, and --tokens from 2 to 1024")
    vhec = find_tools(parser, args)
    unit = None if args.no_yardstick else run([args.yardstick.resolve()])[0]["seconds"]

    def timed(seconds: float) -> str:
        return f"{seconds:.3f} s" + (f" ({seconds / unit:.2f} units)" if unit else "")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(VHE_CACHE=str(folder / "cache"), VHE_LEDGER=str(folder / "ledger"))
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
        for is_wanted, compare in (args.packing, packing), (args.audits, audits):
            if is_wanted:
                print(compare(vhec, folder, args.repeats), end="\n\n", flush=True)
        print(table([measure(vhec, folder, tokens, args.repeats) for tokens in lengths], timed))


if __name__ == "__main__":
    main()
