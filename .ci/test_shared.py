"""Checks against the reference data and the SEAL yardstick, which are not in the repository."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/breast-cancer"
SHARED = Path(os.environ.get("VHE_SHARED", ROOT.parent / "shared")).resolve()
DATA = SHARED / "data/breast-cancer"
VHEC = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/vhec"
NETWORKS = ("128-64", "64-16", "32-16")


class Shared(unittest.TestCase):
    def test_the_example_holds_the_reference_data(self) -> None:
        references = sorted(DATA.iterdir())
        self.assertTrue(references)
        for reference in references:
            with self.subTest(reference.name):
                self.assertEqual((EXAMPLE / reference.name).read_bytes(), reference.read_bytes())

    def test_proved_results_agree_with_the_reference(self) -> None:
        for network in NETWORKS:
            with self.subTest(network), tempfile.TemporaryDirectory() as out:
                source, rows = EXAMPLE / f"net-{network}.vhe", DATA / "features.csv"
                command = [VHEC, "prove", source, "--input", rows, "--out", out, "--json"]
                outputs = json.loads(subprocess.check_output(command))["outputs"]
                lines = (DATA / f"expected-{network}.csv").read_text().splitlines()
                for found, expected in zip(outputs, csv.reader(lines[1:]), strict=True):
                    for value, exact in zip(found, expected, strict=True):
                        self.assertAlmostEqual(value, float(exact), delta=0.001)

    def test_the_benchmark_runs_beside_the_yardstick(self) -> None:
        yardstick = SHARED / "yardsticks/seal_net.py"
        command = [sys.executable, EXAMPLE / "benchmark.py", yardstick, "--vhec", VHEC]
        report = subprocess.check_output([*command, "--repeats", "1"], text=True)
        print(report)
        proving = [line for line in report.splitlines() if line.startswith("| evaluate + prove")]
        self.assertEqual([line.count("× SEAL") for line in proving], [2] * len(NETWORKS))


if __name__ == "__main__":
    unittest.main()
