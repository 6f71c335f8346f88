"""Pictures that are far larger than a network's input."""

import shutil
import sys
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import DARKLING, NAMES, ROOT, centre, darkling_json, run, scene

# A square in each cell of a grid, as large as those that the models have learnt.
SQUARES = [((x + y) % 2, 70 * x + 20, 70 * y + 25, 18) for x in range(7) for y in range(5)]
NMS = 0.3  # So small a model may give one square two loose boxes, in any picture.


def write_set(folder, scale):
    """One validation picture, with the squares."""
    width, height = 490 * scale, 350 * scale
    squares = [(kind, *(scale * np.array(rest))) for kind, *rest in SQUARES]
    for part in "images", "labels":
        Path(folder, part, "val").mkdir(parents=True)
    cv2.imwrite(f"{folder}/images/val/a.png", scene(width, height, squares))
    rows = [
        (k, (x + side / 2) / width, (y + side / 2) / height, side / width, side / height) for k, x, y, side in squares
    ]
    np.savetxt(f"{folder}/labels/val/a.txt", rows, "%g")
    Path(folder, "data.yaml").write_text(f"val: images/val\nnames: {NAMES}")
    return f"{folder}/images/val/a.png"


def require_the_squares(found, scale):
    got = sorted((one["class_id"], *np.floor(np.array(centre(one["box"])) / 70 / scale)) for one in found)
    assert got == sorted((kind, left // 70, top // 70) for kind, left, top, _ in SQUARES)


def test_a_slide_is_tiled_by_itself_in_detect_and_eval(anchor_free_model):
    slide = write_set("set", 1)
    require_the_squares(darkling_json("detect", anchor_free_model, slide, "--nms", NMS)[0]["detections"], 1)
    assert darkling_json("eval", anchor_free_model, "--data", "set")[0]["ap50"] > 0.95
    model = darkling.load(anchor_free_model)
    assert len(model.detect(slide, nms=NMS)) == len(SQUARES)
    assert len(model.detect(slide, tile=False)) < len(SQUARES) / 4


def test_a_sharper_photo_of_a_usual_scene_is_not(anchor_free_model):
    cv2.imwrite("sharp.png", scene(512, 512, [(1, 200, 120, 144)]))
    (found,) = darkling.load(anchor_free_model).detect("sharp.png")
    assert centre(list(found.box)) == pytest.approx((272, 192), abs=16)


def test_a_model_with_a_scale_keeps_it_for_any_picture_and_in_its_export(anchor_free_model):
    shutil.copytree(anchor_free_model, "model")
    cfg = Path("model/model.cfg")
    cfg.write_text(cfg.read_text().replace("[net]", "[net]\ntile_scale=0.5"))
    slide = write_set("set", 2)
    run(DARKLING, "export", "model", "--onnx", "model.onnx")
    for model in "model", "model.onnx":
        require_the_squares(darkling_json("detect", model, slide, "--nms", NMS)[0]["detections"], 2)
        assert darkling_json("eval", model, "--data", "set")[0]["ap50"] > 0.95
    assert len(darkling_json("detect", "model", slide, "--no-tile")[0]["detections"]) < len(SQUARES) / 4
    assert "tiles" in run(sys.executable, ROOT / "examples/onnx_detect.py", "model.onnx", slide, status=1).stderr

    cv2.imwrite("small.png", scene(100, 70, [(1, 40, 20, 36)]))
    (found,) = darkling.load("model").detect("small.png")
    assert list(found.box) == pytest.approx([40, 20, 36, 36], abs=5)
