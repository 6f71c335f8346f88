"""The programs under test, and small inputs for them."""

import contextlib
import csv
import ctypes
import json
import os
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DARKLING_BUILD", ROOT / "build"))
DARKLING = BUILD / "bin/darkling"
DARKNET = BUILD / "bin/darknet"
# The two settings keep Open MPI on this machine's shared memory, and spare it a search for networks.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
NAMES = ["red", 'gr"een']
COLOURS = [(40, 40, 220), (40, 200, 40)]  # In OpenCV's order.
SIDE = 64

# A folder of results recorded from Darknet, which is not part of this project.
RECORDINGS = Path(os.environ.get("DARKLING_RECORDINGS", "/nonexistent"))
needs_recordings = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="DARKLING_RECORDINGS names no folder")


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=600, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([str(word) for word in words], **pipes | options)


def darkling_json(*words):
    return [json.loads(line) for line in run(DARKLING, *words, "--json").stdout.splitlines()]


@contextlib.contextmanager
def serving(*words):
    """Gives the process, with the `url` and the `port` that it serves at."""
    with start(DARKLING, "serve", *words, "--port", 0, "--json") as process:
        try:
            process.__dict__ |= json.loads(process.stdout.readline() or process.stderr.read())
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def losses_in(folder):
    return [float(row["loss"]) for row in csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines())]


def weights_in(path):
    return np.fromfile(path, np.float32, offset=20)


def distance(got, expected, scale=None):
    return np.linalg.norm(got.astype(np.float64) - expected) / np.linalg.norm(expected if scale is None else scale)


def resident_megabytes():
    # Freed pages that the allocator holds on to are no leak, and depend on the tests before.
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cfg_text(words):
    return "\n".join(words.split()) + "\n"


def convolution(filters, stride):
    return f"[convolutional] batch_normalize=1 filters={filters} size=3 stride={stride} pad=1 activation=leaky "


def detector_cfg(net="", layer=""):
    """The first of a repeated key holds, so `net` overrides."""
    return cfg_text(
        f"[net] {net} width={SIDE} height={SIDE} channels=3 batch=16 subdivisions=2 learning_rate=0.01 burn_in=20 "
        f"max_batches=600 policy=poly power=1 {convolution(8, 2)} {layer} {convolution(16, 2)} {convolution(24, 2)} "
        f"{convolution(24, 1)} [convolutional] filters=7 activation=linear "
        "[yolo] anchors=18,18 num=1 classes=2 jitter=.2 ignore_thresh=.7"
    )


def anchor_free_cfg(net=""):
    predict = "[convolutional] filters=6 activation=linear"
    return cfg_text(
        f"[net] {net} width={SIDE} height={SIDE} channels=3 batch=8 adamw=1 learning_rate=0.01 clip_norm=10 "
        f"ema_span=0.05 max_batches=300 policy=sgdr mosaic=1 resize_step=16 {convolution(8, 2)} {convolution(16, 2)} "
        f"{convolution(16, 2)} {predict} [route] layers=2 {convolution(16, 2)} {predict} "
        "[boxes] layers=3,6 classes=2 first_scale=0.75"
    )


def write_safetensors(path, tensors):
    header, end = {}, 0
    for name, values in tensors.items():
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": [end, end := end + values.nbytes]}
    text = json.dumps(header).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(len(text).to_bytes(8, "little") + text + b"".join(one.tobytes() for one in tensors.values()))
    return path


def scene(width, height, squares):
    """Takes the class, left, top and side of each square."""
    picture = np.full((height, width, 3), 128, np.uint8)
    for kind, left, top, side in squares:
        picture[top : top + side, left : left + side] = COLOURS[kind]
    return picture


def write_squares(folder, count=80, seed=0):
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    for i in range(count):
        side = int(random.integers(13, 24))
        left, top = random.integers(0, SIDE - side, 2)
        cv2.imwrite(str(folder / f"{i}.png"), scene(SIDE, SIDE, [(i % 2, left, top, side)]))
        box = np.array([left + side / 2, top + side / 2, side, side]) / SIDE
        (folder / f"{i}.txt").write_text(f"{i % 2} {' '.join(map(str, box))}\n")
    (folder / "squares.names").write_text("\n".join(NAMES))
    return folder


def square_in_frame(number):
    return 0, 8 + 2 * (number % 40), 20 + number % 40, 36


def write_video(path, frames=40):
    """A red square that moves across pictures of 128x128."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 20, (128, 128))
    for number in range(frames):
        writer.write(scene(128, 128, [square_in_frame(number)]))
    writer.release()
    return path


def read_video(path):
    capture = cv2.VideoCapture(str(path))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2
