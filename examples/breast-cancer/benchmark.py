#!/usr/bin/env python3
"""Time vhec on the three networks, beside Microsoft SEAL evaluating them with no proof.

Every role runs in a process of its own, on one thread, on 4,096 rows. Prints Markdown tables.
"""

import argparse
import csv
import itertools
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from measuring import MIB, add_tools, find_tools, markdown, run

HERE = Path(__file__).resolve().parent
NETWORKS = ("128-64", "64-16", "32-16")
SCHEDULES = ("default", "eager")
ROWS = 4096
WITHIN = 0.001


@dataclass
class Figures:
    """One network on one schedule. Times are in seconds, and sizes in bytes."""

    evaluate: float
    prove: float
    verify: float
    proof: int
    response: int
    request: int
    memory: int
    error: float
    security_bits: int
    key_switches: int


def repeated_rows(name: str) -> list[list[str]]:
    """Return a data file's rows, repeated to fill the benchmark's request."""
    with (HERE / name).open(newline="") as file:
        _header, *rows = csv.reader(file)
    return list(itertools.islice(itertools.cycle(rows), ROWS))


def measure(vhec: Path, network: str, schedule: str, repeats: int) -> Figures:
    """Play every role, and keep the server's and the verifier's fastest runs."""
    source = HERE / f"net-{network}.vhe"
    keys = ("--key", "circuit.vk", "--secret", "client.sk")
    request = ("--input", "request.bin")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def call(*arguments: str | Path) -> tuple[dict[str, Any], int]:
            return run([vhec, *arguments, "--threads", "1", "--json"], folder)

        with (folder / "rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows(repeated_rows("features.csv"))
        info, _ = call("info", source, "--schedule", schedule)
        call("setup", source, "--out", ".", "--schedule", schedule)
        call("keygen", *keys)
        encrypted, _ = call("encrypt", *keys, "--input", "rows.csv", "--out", "request.bin")
        proofs = [call("prove", source, *request, "--out", ".") for _ in range(repeats)]
        checks = [call("verify", "response.bin", *keys[:2], *request) for _ in range(repeats)]
        decrypted, _ = call("decrypt", "response.bin", *keys, *request)

    expected = repeated_rows(f"expected-{network}.csv")
    error = max(
        abs(found - float(exact))
        for found_row, exact_row in zip(decrypted["outputs"], expected, strict=True)
        for found, exact in zip(found_row, exact_row, strict=True)
    )
    if error > WITHIN:
        sys.exit(f"{network} on the {schedule} schedule is off by {error}")
    proved = min(
        (report for report, _ in proofs),
        key=lambda report: report["seconds"]["evaluate"] + report["seconds"]["prove"],
    )
    return Figures(
        evaluate=proved["seconds"]["evaluate"],
        prove=proved["seconds"]["prove"],
        verify=min(report["seconds"]["verify"] for report, _ in checks),
        proof=proved["proof_bytes"],
        response=proved["response_bytes"],
        request=encrypted["request_bytes"],
        memory=max(memory for _, memory in proofs),
        error=error,
        security_bits=proved["security_bits"],
        key_switches=info["parameters"]["key_switches"],
    )


def table(columns: Sequence[Figures], seal: float | None) -> str:
    """Return one network's figures, with times also as multiples of SEAL's."""

    def timed(seconds: float) -> str:
        return f"{seconds:.3f} s" + (f" ({seconds / seal:.3f} × SEAL)" if seal else "")

    rows: dict[str, Callable[[Figures], str]] = {
        "evaluate + prove": lambda f: timed(f.evaluate + f.prove),
        "evaluate alone": lambda f: timed(f.evaluate),
        "verify": lambda f: timed(f.verify),
        "proof, without the output ciphertexts": lambda f: f"{f.proof / 1024:,.0f} KiB",
        "`response.bin`": lambda f: f"{f.response / MIB:.2f} MiB",
        "`request.bin`": lambda f: f"{f.request / MIB:.2f} MiB",
        "server's peak memory": lambda f: f"{f.memory / MIB:,.0f} MiB",
        "key switches": lambda f: str(f.key_switches),
        "largest error": lambda f: f"{f.error:.1e}",
        "security bits": lambda f: str(f.security_bits),
    }
    lines = [["figure", "default schedule", "`--schedule eager`"]]
    lines += [[name, *map(cell, columns)] for name, cell in rows.items()]
    return markdown(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    needs = "a script that times SEAL; it needs tenseal, numpy and safetensors"
    add_tools(parser, "yardstick", ("seal_net.py", needs))
    parser.add_argument("--network", action="append", choices=NETWORKS, help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    vhec = find_tools(parser, args)
    info, _ = run([vhec, "info", HERE / "net-32-16.vhe", "--json"])
    print(f"{ROWS:,} rows, one thread, {info['instructions']}, best of {args.repeats}")
    for network in args.network or NETWORKS:
        title, seal = f"Network ({network.replace('-', ', ')})", None
        if not args.no_yardstick:
            seal = run([sys.executable, args.yardstick, network])[0]["seconds"]
            title += f": SEAL evaluates it in {seal:.3f} s, with no proof"
        columns = [measure(vhec, network, schedule, args.repeats) for schedule in SCHEDULES]
        print(f"\n{title}\n\n{table(columns, seal)}", flush=True)


if __name__ == "__main__":
    main()
