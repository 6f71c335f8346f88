"""Does users' jobs on a GPU and on the CPU, and compares the results. It makes its own data, in the current folder.

BACKBONE names what the training starts from. By default that is nothing, so no network is needed.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

WIDTH, HEIGHT = 320, 240
COLOURS = {"red": (210, 50, 40), "green": (40, 190, 60), "blue": (50, 70, 220)}


def make_set(folder: Path, count: int) -> None:
    """Rectangles on noise, one in each half of a picture."""
    chance = random.Random(0)
    folder.mkdir()
    (folder / "classes.txt").write_text("".join(name + "\n" for name in COLOURS))
    darker = bytes(64 + value // 3 for value in range(256))
    for number in range(count):
        pixels = bytearray(chance.randbytes(3 * WIDTH * HEIGHT).translate(darker))
        labels = ""
        for start in 0, WIDTH // 2:
            kind, width, height = chance.randrange(3), chance.randint(40, 110), chance.randint(40, 110)
            left, top = start + chance.randrange(WIDTH // 2 - width), chance.randrange(HEIGHT - height)
            for row in range(top * WIDTH + left, (top + height) * WIDTH, WIDTH):
                pixels[3 * row : 3 * (row + width)] = bytes(list(COLOURS.values())[kind]) * width
            labels += f"{kind} {(left + width / 2) / WIDTH} {(top + height / 2) / HEIGHT} "
            labels += f"{width / WIDTH} {height / HEIGHT}\n"
        (folder / f"{number}.ppm").write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + pixels)
        (folder / f"{number}.txt").write_text(labels)


def darkling(*words: object) -> tuple[list[Any], float]:
    """Gives the lines of its JSON, and its seconds."""
    start = time.monotonic()
    done = subprocess.run([arguments.darkling, *map(str, words), "--json"], capture_output=True, text=True)
    print(*(line for line in done.stderr.splitlines(True) if "warning" in line), sep="", end="")
    if done.returncode != 0:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()], time.monotonic() - start


def judge(job: str, difference: float, allowed: float, seconds: tuple[float, float]) -> None:
    verdicts.append(difference <= allowed)
    print(
        f"{'ok' if verdicts[-1] else 'WRONG':5} {job}: {difference:.3g} off, of {allowed} allowed; "
        f"{seconds[0]:.1f} s, and {seconds[1]:.1f} s on the CPU",
        flush=True,
    )


def train(device: str) -> tuple[float, float, float]:
    """Gives the first loss, the mean of the last quarter, and the seconds."""
    start = ["--backbone", os.environ.get("BACKBONE", "none"), "--size", f"{arguments.size}x{arguments.size}"]
    out = "run" if device == "cpu" else "run-on-gpu"
    print(f"training on {device}", flush=True)
    words = ["train", *start, "--data", "data", "--steps", arguments.steps, "--out", out, "--device", device]
    _, seconds = darkling(*words)
    rows = list(csv.DictReader(Path(out, "metrics.csv").read_text().splitlines()))
    print(f"its AP50 is {rows[-1]['ap50']}", flush=True)
    return float(rows[0]["loss"]), statistics.mean(float(row["loss"]) for row in rows[-len(rows) // 4 :]), seconds


def largest_shift(got: list[Any], expected: list[Any]) -> float:
    """In pixels, from each sure box of the CPU's to the nearest of its class."""
    shifts = [
        min(
            (
                max(abs(a - b) for a, b in zip(one["box"], other["box"], strict=True))
                for other in own["detections"]
                if other["class"] == one["class"]
            ),
            default=float("inf"),
        )
        for own, theirs in zip(got, expected, strict=True)
        for one in theirs["detections"]
        if one["score"] > 0.3
    ]
    return max(shifts, default=float("inf"))


def compare_inference(model: str) -> None:
    # Without NMS, since rounding may decide between two boxes of nearly the same score.
    detect = ["detect", model, "data", "--threshold", 0.2, "--nms", 1]
    boxes, detecting = darkling(*detect, "--device", "cpu")
    scores, scoring = darkling("eval", model, "--data", "data", "--device", "cpu")
    for precision, pixels, points in ("fp32", 0.1, 0.002), ("fp16", 2, 0.02):
        on_gpu = ["--device", arguments.device, "--precision", precision]
        got, seconds = darkling(*detect, *on_gpu)
        judge(f"detect {model} in {precision}, pixels", largest_shift(got, boxes), pixels, (seconds, detecting))
        got, seconds = darkling("eval", model, "--data", "data", *on_gpu)
        judge(f"eval {model} in {precision}, AP", abs(got[0]["ap"] - scores[0]["ap"]), points, (seconds, scoring))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("darkling")
parser.add_argument("device")
parser.add_argument("--pictures", type=int, default=200)
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--size", type=int, default=256)
arguments = parser.parse_args()
verdicts: list[bool] = []
make_set(Path("data"), arguments.pictures)
gpu, cpu = train(arguments.device), train("cpu")
judge("train, share of the first loss", abs(gpu[0] / cpu[0] - 1), 0.05, (gpu[2], cpu[2]))
# Rounding soon sets two runs apart, and their AP on so few pictures is mostly chance.
judge("train, share of the late losses", abs(gpu[1] / cpu[1] - 1), 0.15, (gpu[2], cpu[2]))
compare_inference("run")
darkling("export", "run", "--onnx", "run/exported.onnx")
compare_inference("run/exported.onnx")
sys.exit(0 if all(verdicts) else 1)
