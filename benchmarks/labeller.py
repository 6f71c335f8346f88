"""Plays a person who labels a bare copy of a set in `darkling label`, with the set's own labels as their hand.

Usage: python benchmarks/labeller.py DATA [--pictures 150] [--pace 1] [options of `darkling label`]
A box that is drawn costs 1, and one that is deleted or renamed a quarter. A draft is accepted at an IoU of 0.6.
At a pace of 1, a picture takes 2 seconds to look at, and each unit of cost 3 more.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

DARKLING = Path(__file__).resolve().parents[1] / "build/bin/darkling"
GOOD_ENOUGH = 0.6
COST_OF_A_KEY = 0.25
SECONDS_TO_LOOK = 2
SECONDS_TO_DRAW = 3
Shape = dict[str, Any]


def call(path: str, body: object = None) -> Any:
    address, _, key = url.partition("?api_key=")
    request = urllib.request.Request(address + path, json.dumps(body).encode() if body else None, {"X-API-Key": key})
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)


def iou(a: list[float], b: list[float]) -> float:
    across, down = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down)


def correct(drafts: list[Shape], truths: list[Shape]) -> tuple[list[Shape], float]:
    """Gives the labels that result, in which an accepted box stays as it was drafted, and their cost."""
    pairs = [
        (iou(draft["box"], truth["box"]), d, t) for d, draft in enumerate(drafts) for t, truth in enumerate(truths)
    ]
    accepted: dict[int, int] = {}
    for overlap, d, t in sorted(pairs, reverse=True):
        if overlap >= GOOD_ENOUGH and t not in accepted and d not in accepted.values():
            accepted[t] = d
    renamed = sum(drafts[d]["class"] != truths[t]["class"] for t, d in accepted.items())
    shapes = [truth | {"box": drafts[accepted[t]]["box"]} if t in accepted else truth for t, truth in enumerate(truths)]
    return shapes, len(truths) - len(accepted) + COST_OF_A_KEY * (len(drafts) - len(accepted) + renamed)


def make_bare_copy(data: str, folder: Path) -> dict[str, list[Shape]]:
    """Of the training set, in folder/bare. Gives the labels by picture."""
    words = ["convert", "--data", data, "--out", folder / "coco", "--format", "coco", "--task", "boxes", "--quiet"]
    subprocess.run([DARKLING, *map(str, words), "--skip-faulty"], check=True, capture_output=True)
    coco = json.loads(
        next(file for file in folder.rglob("*.json") if "train" in str(file.relative_to(folder))).read_text()
    )
    classes = [one["id"] for one in coco["categories"]]
    (folder / "bare").mkdir()
    (folder / "bare/classes.txt").write_text("".join(one["name"] + "\n" for one in coco["categories"]))
    truths = {}
    for image in coco["images"]:
        name, sides = Path(image["file_name"]).name, [image["width"], image["height"]] * 2
        shutil.move(folder / "coco/train" / name, folder / "bare")
        truths[name] = [
            {
                "class": classes.index(one["category_id"]),
                "box": [value / side for value, side in zip(one["bbox"], sides, strict=True)],
            }
            for one in coco["annotations"]
            if one["image_id"] == image["id"]
        ]
    return truths


def play(truths: dict[str, list[Shape]]) -> None:
    start, boxes, cost = time.monotonic(), 0, 0.0
    # In the page's own order.
    for done, (own, name) in enumerate(sorted(call("set")["pictures"])[: arguments.pictures], 1):
        shapes, spent = correct(call(f"draft?id={own}")["shapes"], truths[name])
        time.sleep((SECONDS_TO_LOOK + SECONDS_TO_DRAW * spent) / arguments.pace)
        call(f"labels?id={own}", {"version": "", "confirmed": True, "shapes": shapes})
        boxes, cost = boxes + len(shapes), cost + spent
        if done % 25 == 0 or done == arguments.pictures:
            status = call("status")
            print(
                f"{done} pictures in {(time.monotonic() - start) / 60:.1f} minutes: {cost:.0f} for {boxes} boxes, "
                f"which saves {1 - cost / boxes:.0%}; {status['generation']} models {status['fault']}",
                flush=True,
            )
    print("AP50 by pictures:", ", ".join(f"{count}: {accuracy:.2f}" for count, accuracy in call("status")["chart"]))


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("data")
parser.add_argument("--pictures", type=int, default=150)
parser.add_argument("--pace", type=float, default=1)
arguments, options = parser.parse_known_args()
with tempfile.TemporaryDirectory() as temporary:
    labels = make_bare_copy(arguments.data, Path(temporary))
    command = [str(DARKLING), "label", f"{temporary}/bare", "--port", "0", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            play(labels)
        finally:
            server.terminate()
