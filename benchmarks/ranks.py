"""Training on two ranks of one thread, against one. Usage: python benchmarks/ranks.py DATA"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

BIN = Path(__file__).resolve().parents[1] / "build/bin"
STEPS = 2
ROUNDS = 2


def seconds_a_step(ranks: int, cfg: Path, data: str) -> float:
    """With loading, but without start-up, validation and saving."""
    launcher = ["mpirun", "--allow-run-as-root", "-np", str(ranks)]
    command = [f"{BIN}/darkling", "train", str(cfg), "--data", data, "--out", f"{cfg}.run", "--overwrite", "--json"]
    done = subprocess.run(
        [*launcher, *command, "--threads", "1", "--device", "cpu", "--steps", str(STEPS)],
        capture_output=True,
        check=True,
    )
    return float(json.loads(done.stdout)["stepping_seconds"]) / STEPS


with tempfile.TemporaryDirectory() as folder:
    net = Path(folder, "yolov4-tiny.cfg")
    subprocess.run(
        [BIN / "darkling", "new", "yolov4-tiny", "--data", sys.argv[1], "--size", "416x416", "--out", net], check=True
    )
    rounds = [(seconds_a_step(1, net, sys.argv[1]), seconds_a_step(2, net, sys.argv[1])) for _ in range(ROUNDS)]
for one, two in rounds:
    print(f"a step of 64 takes {one:.2f} s on one rank and {two:.2f} s on two: {one / two:.2f} times the throughput")
