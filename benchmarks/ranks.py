"""Training on two ranks of one thread, against one. Usage: python benchmarks/ranks.py DATA

Every rank is held to one core, or a lone rank's loader would have the idle core to itself.
Two separate runs at once show the ceiling, since cores share their memory and often their clock.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DARKLING = Path(__file__).resolve().parents[1] / "build/bin/darkling"
STEPS = 4
ROUNDS = 3
ALONE = [["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2]]
TOGETHER = ["mpirun", "--allow-run-as-root", "--bind-to", "core", "-np", "2"]


def seconds_a_step(launcher: list[str], cfg: Path, data: str) -> float:
    """Between reports of progress, from a run that is stopped before it validates.

    The first step is left out, since it also faults memory in.
    """
    options = ["--threads", "1", "--device", "cpu"]
    reached: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as run:
        command = [*launcher, str(DARKLING), "train", str(cfg), "--data", data, "--out", run, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as training:
            for line in training.stdout or []:
                if report := re.match(r"step (\d+)/.* rate ", line):
                    reached[int(report[1])] = time.monotonic()
                    if max(reached) >= STEPS:
                        break
            training.terminate()
            training.communicate()
    if len(reached) < 2:
        sys.exit(f"training failed: {' '.join(command)}")
    first, last = min(reached), max(reached)
    return (reached[last] - reached[first]) / (last - first)


def measure_round(cfg: Path, data: str) -> float:
    one = seconds_a_step(ALONE[0], cfg, data)
    two = seconds_a_step(TOGETHER, cfg, data)
    with ThreadPoolExecutor(2) as pool:
        apart = sum(one / seconds for seconds in pool.map(lambda launcher: seconds_a_step(launcher, cfg, data), ALONE))
    print(f"a step takes {one:.2f} s on one rank and {two:.2f} s on two: {one / two:.2f} times the throughput")
    print(f"  two separate runs at once: {apart:.2f} times", flush=True)
    return one / two


def main(data: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cfg = Path(folder, "yolov4-tiny.cfg")
        subprocess.run([DARKLING, "new", "yolov4-tiny", "--data", data, "--size", "416x416", "--out", cfg], check=True)
        print(f"median: {statistics.median(measure_round(cfg, data) for _ in range(ROUNDS)):.2f} times")


if __name__ == "__main__":
    main(sys.argv[1])
