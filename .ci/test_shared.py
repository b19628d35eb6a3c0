"""Checks against reference data, yardsticks and real models, none of them in the repository."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
import unittest.mock
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/breast-cancer"
SHARED = Path(os.environ.get("VHE_SHARED", ROOT.parent / "shared")).resolve()
DATA = SHARED / "data/breast-cancer"
VHEC = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/vhec"
NETWORKS = ("128-64", "64-16", "32-16")
GPT2 = ROOT / "examples/gpt2/gpt2.vhe"
SMOLLM2 = ROOT / "examples/smollm2/smollm2.vhe"
HERMEZ = SHARED / "data/ptau/powersOfTau28_hez_final_08.ptau"


def vhec(*arguments: str | Path, status: int = 0) -> dict[str, Any]:
    """Return the report of a command that ends with this status."""
    done = subprocess.run([VHEC, *arguments, "--json"], stdout=subprocess.PIPE, check=False)
    assert done.returncode == status, done.stdout
    report: dict[str, Any] = json.loads(done.stdout)
    return report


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
                outputs = vhec("prove", source, "--input", rows, "--out", out)["outputs"]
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


class Inference(unittest.TestCase):
    """These share one cache, which starts empty."""

    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        os.environ["VHE_CACHE"] = str(cls.folder / "cache")

    def verify(self, *options: str, status: int = 0) -> dict[str, Any]:
        key, request = self.folder / "circuit.vk", self.folder / "request.bin"
        files = (self.folder / "response.bin", "--key", key, "--input", request)
        return vhec("verify", *files, *options, status=status)

    def prove_what_transformers_generates(self, source: Path) -> dict[str, Any]:
        path = SHARED / f"data/greedy/{source.stem}.jsonl"
        references = [json.loads(line) for line in path.read_text().splitlines()]
        asked = ("--input", path, "--max-tokens", "8")
        proved = vhec("prove", source, *asked, "--out", self.folder)
        verified, exact = self.verify(), vhec("run", source, *asked)
        self.assertEqual(verified["text"], proved["text"])
        self.assertEqual(verified["outputs"], proved["outputs"])
        for index, reference in enumerate(references):
            with self.subTest(reference["prompt"]):
                self.assertEqual(verified["prompts"][index], reference["prompt"])
                self.assertEqual(verified["prompt_ids"][index], reference["prompt_ids"])
                self.assertEqual(exact["text"][index], reference["text"])
                # Rounding may turn a near tie either way.
                margins = enumerate(reference["margins"])
                clear = next((at for at, margin in margins if margin < 0.1), None)
                self.assertEqual(verified["outputs"][index][:clear], reference["ids"][:clear])
        return proved

    def test_gpt2_proves_what_transformers_generates(self) -> None:
        self.assertLessEqual(self.prove_what_transformers_generates(GPT2)["key_bytes"], 256 << 10)

    def test_smollm2_proves_what_transformers_generates(self) -> None:
        self.prove_what_transformers_generates(SMOLLM2)
        self.assertEqual(len(vhec("compile", SMOLLM2, "--emit", "chunks")["chunks"]), 63)

    def test_gpt2_has_the_logits_of_transformers(self) -> None:
        path, out = ROOT / ".ci/gpt2_logits.jsonl", self.folder / "logits.csv"
        references = [json.loads(line) for line in path.read_text().splitlines()]
        for options, within in ([], 0.001), (["--as-proved"], 0.25):
            vhec("run", GPT2, "--input", path, "--max-tokens", "1", "--logits", out, *options)
            rows = csv.reader(out.read_text().splitlines())
            for row, reference in zip(rows, references, strict=True):
                for token, logit in reference["logits"].items():
                    self.assertAlmostEqual(float(row[int(token)]), logit, delta=within)

    def test_gpt2_proves_prompts_unlike_any_in_calibration(self) -> None:
        prompts = ["🦀🦀", "x", "\n\n\n", "<|endoftext|>", "\x01\x7f", "!" * 64]
        asked = [option for prompt in prompts for option in ("--prompt", prompt)]
        vhec("prove", GPT2, *asked, "--max-tokens", "2", "--out", self.folder)
        self.assertEqual(self.verify()["prompts"], prompts)

    def test_gpt2_in_integers_is_faithful(self) -> None:
        corpus = SHARED / "data/text/wikitext2-test.txt"
        measured = vhec("fidelity", GPT2, "--text", corpus, "--tokens", "8192")
        print(measured)
        self.assertGreaterEqual(measured["tokens"], 8192)
        self.assertGreaterEqual(measured["argmax_agreement"], 0.99)
        self.assertLessEqual(abs(measured["perplexity_change"]), 0.003)

    def test_the_hermez_file_is_recognised(self) -> None:
        source, rows = self.folder / "c.vhe", self.folder / "rows.csv"
        source.write_text("circuit c(x: real in 0..10, y: real in 0..10) -> real { x * y }")
        rows.write_text("7,8")
        proved = vhec("prove", source, "--input", rows, "--ptau", HERMEZ, "--out", self.folder)
        self.assertEqual(proved["reference"], "hermez")
        with unittest.mock.patch.dict(os.environ, VHE_CACHE=str(self.folder / "stranger")):
            self.assertAlmostEqual(self.verify()["outputs"][0][0], 56, delta=0.001)
        damaged = bytearray(HERMEZ.read_bytes())
        damaged[1000] ^= 1
        ptau = self.folder / "damaged.ptau"
        ptau.write_bytes(damaged)
        refused = vhec("setup", source, "--ptau", ptau, "--out", self.folder, status=2)
        self.assertIn("the ceremony file is not usable", refused["error"])
        refused = vhec("setup", GPT2, "--ptau", HERMEZ, "--out", self.folder, status=2)
        self.assertRegex(refused["error"], r"has power 8, and this circuit needs power \d+")

    def test_the_gpt2_benchmark_runs_beside_the_yardstick(self) -> None:
        script, yardstick = GPT2.with_name("benchmark.py"), SHARED / "yardsticks/msm/run"
        command = [sys.executable, script, yardstick, "--vhec", VHEC, "--tokens", "16"]
        report = subprocess.check_output([*command, "--repeats", "1"], text=True)
        print(report)
        self.assertRegex(report, r"\| evaluate \+ prove +\| [\d.]+ s \([\d.]+ units\)")


if __name__ == "__main__":
    unittest.main()
