"""Training on two ranks of one thread, against one. Usage: python benchmarks/ranks.py DATA [SECONDS_A_TURN]

A shared machine's speed drifts by a third within minutes, so the contenders take short turns and are suspended
in between. Every rank is held to one core, or a lone rank's loader would have the idle core to itself.
Two separate runs at once show the ceiling, since cores share their memory and often their clock.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

DARKLING = Path(__file__).resolve().parents[1] / "build/bin/darkling"
STEPS = 5
ALONE = [["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2]]
TOGETHER = ["mpirun", "--allow-run-as-root", "--bind-to", "core", "-np", "2"]


class Training:
    """Notes when each step ends, by a clock that stands still while the run is suspended."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.reached: dict[int, float] = {}
        self.last_line = ""
        self.suspended_seconds = 0.0
        self.suspend()
        Thread(target=self.follow, daemon=True).start()

    def follow(self) -> None:
        for line in self.process.stdout or []:
            self.last_line = line
            if report := re.match(r"step (\d+)/.* rate ", line):
                self.reached[int(report[1])] = (self.suspended_at or time.monotonic()) - self.suspended_seconds

    def suspend(self) -> None:
        signal_all(self.process, "STOP")
        self.suspended_at = time.monotonic()

    def resume(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"training ended early: {self.last_line}")
        self.suspended_seconds += time.monotonic() - self.suspended_at
        self.suspended_at = 0  # Running.
        signal_all(self.process, "CONT")

    def steps_a_second(self) -> float:
        """The first step is left out, since it also faults memory in."""
        first, last = min(self.reached), max(self.reached)
        return (last - first) / (self.reached[last] - self.reached[first])


def signal_all(leader: subprocess.Popen[str], name: str) -> None:
    """By session, since mpirun gives each rank a process group of its own."""
    subprocess.run(["pkill", f"-{name}", "--session", str(leader.pid)], check=False)


@contextmanager
def training(launcher: list[str], cfg: Path, data: str) -> Iterator[Training]:
    options = ["--data", data, "--out", tempfile.mkdtemp(dir=cfg.parent), "--threads", "1", "--device", "cpu"]
    process = subprocess.Popen(
        [*launcher, str(DARKLING), "train", str(cfg), *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        yield Training(process)
    finally:
        process.terminate()
        signal_all(process, "CONT")
        process.wait()


def take_turns(contenders: list[list[Training]], seconds: float) -> None:
    while any(len(run.reached) <= STEPS for runs in contenders for run in runs):
        for runs in contenders:
            for run in runs:
                run.resume()
            time.sleep(seconds)
            for run in runs:
                run.suspend()


def main(data: str, seconds_a_turn: str = "1") -> None:
    with ExitStack() as stack:
        cfg = Path(stack.enter_context(tempfile.TemporaryDirectory()), "yolov4-tiny.cfg")
        subprocess.run([DARKLING, "new", "yolov4-tiny", "--data", data, "--size", "416x416", "--out", cfg], check=True)
        contenders = [
            [stack.enter_context(training(launcher, cfg, data)) for launcher in launchers]
            for launchers in ([ALONE[0]], [TOGETHER], [ALONE[1]], ALONE)
        ]
        take_turns(contenders, float(seconds_a_turn))
        first, together, second, apart = (sum(run.steps_a_second() for run in runs) for runs in contenders)
    one = statistics.mean([first, second])
    print(f"one rank: {1 / first:.2f} s a step on one core, {1 / second:.2f} s on the other")
    print(f"two ranks: {1 / together:.2f} s a step, {together / one:.2f} times the throughput")
    print(f"two separate runs at once: {apart / one:.2f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
