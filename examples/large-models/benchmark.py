#!/usr/bin/env python3
"""Set up, prove and verify a Llama with RANDOM weights under a memory limit.

Every role runs once in a process of its own, on all cores, from an empty vhec cache. Prints a
Markdown table, and fails if the limit is passed or a run with no limit gives other bytes.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import checkpoint

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from measuring import MIB, MSM_YARDSTICK, add_tools, call, find_tools, markdown, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    checkpoint.add_arguments(parser)
    parser.add_argument("--memory", type=int, default=2048, help="the limit, in MiB")
    parser.add_argument("--tokens", type=int, default=8, help="half of them are generated")
    add_tools(parser, "--yardstick", MSM_YARDSTICK)
    parser.add_argument(
        "--scratch", type=Path, help="a folder on disk (default: the temporary one)"
    )
    args = parser.parse_args()
    if not 2 <= args.tokens <= args.capacity:
        parser.error("--tokens must be from 2 to the capacity")
    vhec = find_tools(parser, args)
    unit = None if args.no_yardstick else run([args.yardstick.resolve()])[0]["seconds"]

    def timed(seconds: float) -> str:
        return f"{seconds:.1f} s" + (f" ({seconds / unit:.1f} units)" if unit else "")

    def size(count: int) -> str:
        return f"{count / MIB:,.0f} MiB" if count >= 8 * MIB else f"{count / 1024:,.0f} KiB"

    with tempfile.TemporaryDirectory(dir=args.scratch) as name:
        folder = Path(name).resolve()
        os.environ["VHE_CACHE"] = str(folder / "cache")
        source = checkpoint.write(folder / "model", checkpoint.chosen(args), args.capacity)
        generated = args.tokens // 2
        prompt = {"prompt": list(range(1, args.tokens - generated + 1)), "max_tokens": generated}
        (folder / "prompt.json").write_text(json.dumps(prompt))
        key, request = ("--key", "circuit.vk"), ("--input", "request.bin")
        limit = ("--memory", f"{args.memory}MiB")

        info = call(vhec, folder, "info", source, "--rows", str(args.tokens)).report
        setup = call(vhec, folder, "setup", source, "--out", ".", *limit)
        disk = sum(path.stat().st_size for path in (folder / "cache").rglob("*"))
        asked = ("--input", "prompt.json", "--no-stop")
        call(vhec, folder, "request", *key, *asked, "--out", "request.bin")
        proved = call(vhec, folder, "prove", source, *request, "--out", ".", *limit)
        verified = call(vhec, folder, "verify", "response.bin", *key, *request, *limit)
        free = call(vhec, folder, "prove", source, *request, "--out", "free")
        is_same = len({(folder / it / "response.bin").read_bytes() for it in (".", "free")}) == 1

    guess, server = info["estimates"], ("evaluate", "prove")
    rows = [
        ["figure", "measured", "`vhec info`"],
        ["first setup", timed(setup.seconds), timed(guess["setup_seconds"])],
        ["its peak memory", size(setup.memory), size(guess["setup_memory_bytes"])],
        ["cache on disk", size(disk), size(guess["disk_bytes"])],
        ["`circuit.vk`", size(setup.report["key_bytes"]), size(guess["key_bytes"])],
        ["evaluate + prove", timed(proved.time(*server)), timed(guess["prove_seconds"])],
        ["evaluate alone", timed(proved.time("evaluate")), ""],
        ["its peak memory", size(proved.memory), size(guess["prove_memory_bytes"])],
        ["proof", size(proved.report["proof_bytes"]), size(guess["proof_bytes"])],
        ["verify", timed(verified.seconds), ""],
        ["server's first start-up", timed(proved.time("setup")), ""],
        ["server's next start-up", timed(free.time("setup")), ""],
        ["evaluate + prove, no limit", timed(free.time(*server)), ""],
        ["its peak memory", size(free.memory), ""],
    ]
    scale = f"; one unit is {unit:.3f} s" if unit else ""
    print(f"{guess['weights']:,} random weights, {args.tokens} tokens, `--memory {limit[1]}`")
    print(f"{os.cpu_count()} cores, {info['instructions']}{scale}\n\n{markdown(rows)}")
    if max(setup.memory, proved.memory, verified.memory) > args.memory * MIB:
        sys.exit("the memory limit was passed")
    if not is_same or len(verified.report["outputs"][0]) != generated:
        sys.exit("the answer is short, or changes with the memory limit")


if __name__ == "__main__":
    main()
