"""Ordinary projects that trouble Darknet, through the darknet program. Each differs from "clean" in one way."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import DARKNET, RECORDINGS, needs_recordings, run, weights_in

pytestmark = needs_recordings


def detector(case, action, *words, status=0):
    if not Path(case).exists():
        shutil.copytree(RECORDINGS / "inputs" / case, case, copy_function=shutil.copyfile)
        run("chmod", "-R", "u+w", case)
    return run(DARKNET, "detector", action, "tiny.data", "tiny.cfg", "tiny.weights", *words, cwd=case, status=status)


def found(case, picture="a.png"):
    detector(case, "test", picture, "-out", "result.json")
    objects = sorted(json.loads(Path(case, "result.json").read_text())[0]["objects"], key=lambda one: one["name"])
    assert [one["name"] for one in objects] == ["block", "disc"]
    return np.array([[one["confidence"], *one["relative_coordinates"].values()] for one in objects])


def mean_precision(case):
    return float(re.search(r"\(mAP@0.50\) = ([\d.]+)", detector(case, "map").stdout)[1])


def trained(case, *flags):
    assert "\n 20: " in detector(case, "train", *flags).stdout
    weights = weights_in(next(Path(case).rglob("tiny_final.weights")))
    assert np.isfinite(weights).all()
    return weights


@pytest.mark.parametrize(
    "case",
    [
        "list-crlf",
        "list-utf16",
        "path-with-spaces",
        "name-contains-images",
        "png-16-bit",
        "backup-folder-missing",
        "weights-already-finished",
    ],
)
def test_the_result_is_that_of_the_clean_project(case):
    assert (found(case) == found("clean")).all()
    assert mean_precision(case) == mean_precision("clean") == 1
    assert (trained(case, *["-clear"] * case.startswith("weights")) == trained("clean")).all()


@pytest.mark.parametrize(
    ("case", "picture", "margin"), [("exif-rotated", "b.jpg", 0.01), ("one-channel-network", "d.png", 0.001)]
)
def test_the_result_is_nearly_that_of_the_clean_project(case, picture, margin):
    assert found(case, picture) == pytest.approx(found("clean", picture), abs=margin)
    assert case != "exif-rotated" or mean_precision(case) == 1
    trained(case)


@pytest.mark.parametrize(
    ("case", "actions", "words"),
    [
        ("filters-mismatch", "test map train", ["tiny.cfg:81", "255", "21"]),
        ("width-not-multiple-of-32", "test map train", ["tiny.cfg", "width=80", "64", "96"]),
        ("class-id-too-large", "map train", ["c.txt:2", "class 2", "0 to 1"]),
        ("labels-in-pixels", "map train", ["a.txt:1", "0 to 1", "pixels"]),
        ("weights-html", "test map train", ["tiny.weights", "web page"]),
        ("weights-already-finished", "train", ["step 1000", "max_batches", "-clear"]),
        ("loss-diverges", "train", ["step", "learning_rate"]),
    ],
)
def test_the_fault_is_named_and_leaves_no_result(case, actions, words):
    for action in actions.split():
        errors = detector(case, action, "a.png", status=1).stderr
        assert [word for word in words if word not in errors] == []
    assert not Path(case, "predictions.jpg").exists()
    assert [path.name for path in Path(case).rglob("*.weights")] == ["tiny.weights"]
    assert "test" in actions or (found(case) == found("clean")).all()
