"""Choosing among detections, and turning them into crops, labels and lists of wrong labels."""

import html
import json
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import COLOURS, DARKLING, NAMES, darkling_json, run, write_squares


def test_classes_and_a_cap(model, picture):
    def found(*words):
        return [one["class_id"] for one in darkling_json("detect", model, picture, *words)[0]["detections"]]

    assert (found("--classes", "red"), found("--classes", 1), found("--classes", "1,red")) == ([0], [1], found())
    assert found("--max-detections", 1) == found()[:1]
    assert len(found("--threshold", 0, "--nms-across-classes")) < len(found("--threshold", 0))
    assert "blue" in run(DARKLING, "detect", model, picture, "--classes", "blue", status=1).stderr


def test_crops_stay_in_their_folder_whatever_a_class_is_called(model, picture):
    Path("odd.names").write_text("../up\n..\n")
    for _ in range(2):
        run(DARKLING, "detect", model, picture, "--names", "odd.names", "--crops", "out/crops")
    crops = sorted(Path("out").rglob("*.png"))
    assert [path.parent for path in crops] == [Path("out/crops/.._up"), Path("out/crops/_..")]
    assert [tuple(cv2.imread(str(path))[18, 18]) for path in crops] == COLOURS


@pytest.mark.parametrize("form", ["yolo", "coco", "voc"])
def test_labels_make_a_set_that_says_who_made_it(model, squares, form):
    run(DARKLING, "detect", model, squares, "--labels", "set", "--format", form)
    assert "Model-labelled" in Path("set/README.md").read_text()
    assert darkling_json("eval", model, "--data", "set")[0]["ap75"] > 0.99
    assert "its labels are a model's" in run(DARKLING, "eval", model, "--data", "set").stderr
    run(DARKLING, "train", model, "--data", "set", "--out", "more", "--steps", 1)
    assert "set" in run(DARKLING, "detect", model, squares, "--labels", "set", status=1).stderr


def test_python_labels_arrays_and_files(model, picture):
    net = darkling.load(model)
    results = [
        net.detect(picture),
        net.detect(cv2.imread(str(picture)), bgr=True)[:1],
        net.detect(picture.read_bytes()),
    ]
    assert net.write_labels(results, "set", format="coco")[1:] == (3, 5)
    labels = json.loads(next(Path("set").rglob("*.json")).read_text())
    assert labels["annotations"][0]["bbox"] == pytest.approx(results[0][0].box, abs=0.01)
    for one in labels["images"]:
        assert (
            np.abs(
                darkling.load_image(next(Path("set").rglob(Path(one["file_name"]).name)))
                - darkling.load_image(picture).astype(int)
            ).mean()
            < 2
        )


def test_each_kind_of_wrong_label_comes_first(model):
    write_squares(Path("data/val"), seed=1)
    misnamed, missing, misplaced = (Path(f"data/val/{number}.txt") for number in (2, 3, 4))
    misnamed.write_text("1" + misnamed.read_text()[1:])
    missing.write_text("")
    kind, x, y, width, height = misplaced.read_text().split()
    misplaced.write_text(f"{kind} {x} {y} {float(width) / 3} {height}")

    (issues,) = darkling_json("review", model, "--data", "data", "--out", "page.html")
    assert {kind: Path(listed[0]["image"]).stem for kind, listed in issues.items()} == {
        "misnamed": "2",
        "missing": "3",
        "misplaced": "4",
    }
    assert [issues["misnamed"][0][side]["class"] for side in ("found", "label")] == NAMES
    assert NAMES[1] not in Path("page.html").read_text()
    assert NAMES[1] in html.unescape(Path("page.html").read_text())
    first = darkling.load(model).review("data", "page.html", count=1)
    assert [Path(one.picture).stem for one in first] == ["2", "3", "4"]
    Path("mine.html").write_text("mine")
    assert "--overwrite" in run(DARKLING, "review", model, "--data", "data", "--out", "mine.html", status=1).stderr
