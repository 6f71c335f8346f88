"""Pictures that are far larger than a network's input, with a network that finds white squares of just one size."""

import struct
import sys
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import DARKLING, ROOT, cfg_text, darkling_json, run

SIDE = 9
SLIDE = [(41 * x + 12, 37 * y + 10) for x in range(12) for y in range(9)]
KNOWS_ITS_PICTURES = "tile_above=160 tile_width=64 tile_height=64"


def write_model(net):
    """One filter takes the ring around a square from its middle. The boxes all have the square's size."""
    weights = np.zeros((5, 3, 17, 17), np.float32)
    weights[4, 0] = -40 / (17**2 - SIDE**2)
    weights[4, 0, 4:-4, 4:-4] = 40 / SIDE**2
    Path("model").mkdir()
    Path("model/model.names").write_text("square\n")
    Path("model/model.cfg").write_text(
        cfg_text(
            f"[net] width=64 height=64 channels=3 align_corners=0 fill=0 {net} "
            "[convolutional] filters=5 size=17 pad=1 activation=linear [boxes] layers=0 classes=1 coding=centre"
        )
    )
    biases = [0, 0, np.log(SIDE), np.log(SIDE), -36]
    Path("model/final.weights").write_bytes(struct.pack("<3iq5f", 0, 2, 5, 0, *biases) + weights.tobytes())
    return "model"


def write_set(corners, scale=1, size=(500, 340)):
    """Gives its one picture."""
    picture = np.zeros((*size[::-1], 3), np.uint8)
    for left, top in corners:
        picture[top : top + SIDE, left : left + SIDE] = 255
    for part in "images", "labels":
        Path("set", part, "val").mkdir(parents=True, exist_ok=True)
    cv2.imwrite("set/images/val/a.png", picture.repeat(scale, 0).repeat(scale, 1))
    rows = [(0, *(np.add(corner, SIDE / 2) / size), *np.divide(SIDE, size)) for corner in corners]
    np.savetxt("set/labels/val/a.txt", rows, "%g")
    Path("set/data.yaml").write_text("val: images/val\nnames: [square]")
    return "set/images/val/a.png"


def corners_found(model, picture, *words, scale=1):
    (answer,) = darkling_json("detect", model, picture, *words)
    return sorted(tuple(round(edge / scale) for edge in one["box"][:2]) for one in answer["detections"])


def test_a_slide_is_tiled_by_itself_in_detect_eval_and_python():
    model, slide = write_model(KNOWS_ITS_PICTURES), write_set(SLIDE)
    assert corners_found(model, slide) == SLIDE
    assert corners_found(model, slide, "--no-tile") == []
    assert darkling_json("eval", model, "--data", "set")[0]["ap"] == pytest.approx(1)
    assert [len(darkling.load(model).detect(slide, tile=tile)) for tile in (None, False)] == [len(SLIDE), 0]


def test_so_is_a_blank_one_with_a_crowd_in_one_place():
    crowd = [(300 + 15 * x, 200 + 15 * y) for x in range(4) for y in range(3)]
    assert corners_found(write_model(KNOWS_ITS_PICTURES), write_set(crowd)) == crowd


def test_a_sharper_photo_is_not_even_if_a_speck_in_it_looks_like_an_object():
    model, photo = write_model(KNOWS_ITS_PICTURES), write_set([(20, 30)], 8, (64, 64))
    picture = cv2.imread(photo)
    picture[80 : 80 + SIDE, 400 : 400 + SIDE] = 255
    cv2.imwrite(photo, picture)
    assert corners_found(model, photo) == [(160, 240)]
    assert corners_found(model, photo, "--tile") == [(160, 240), (400, 80)]


def test_a_model_with_a_scale_keeps_it_for_any_picture_and_in_its_export():
    model, slide = write_model("tile_scale=0.5"), write_set(SLIDE, 2)
    run(DARKLING, "export", model, "--onnx", "model.onnx")
    for form in model, "model.onnx":
        assert np.abs(np.subtract(corners_found(form, slide, scale=2), SLIDE)).max() <= 1
        assert darkling_json("eval", form, "--data", "set")[0]["ap50"] == pytest.approx(1)
    assert corners_found(model, slide, "--no-tile") == []
    assert "tiles" in run(sys.executable, ROOT / "examples/onnx_detect.py", "model.onnx", slide, status=1).stderr
    assert corners_found(model, write_set([(20, 10)], 2, (50, 30)), scale=2) == [(20, 10)]
