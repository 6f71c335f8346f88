"""ONNX files as models: each family's preprocessing and outputs, and `import`."""

import json
import shutil
import urllib.request
from pathlib import Path

import cv2
import darkling
import numpy as np
import onnxruntime
import pytest
from harness import DARKLING, darkling_json, run, serving
from onnx_graphs import Graph

NAMES = {0: "cat", 1: 'men\'s "room" \\ é\u200b'}
# It fits an input of 64 at half its size, as 64 x 32.
WIDE = np.full((64, 128, 3), [200, 100, 50], np.uint8)
BOX = [20, 24, 40, 36]  # In pixels of the input.
CENTRED_BOX = [30, 30, 20, 12]
IN_PICTURE = [40, 16, 80, 40]  # If the picture is centred.


def ultralytics(rows, *more, by_column=True, ranks=False, **metadata):
    g = Graph(1, 3, 64, 64)
    table = np.zeros((84, len(rows[0])))
    table[: len(rows)] = rows
    output = g.fixed((table.T if by_column else table)[None])
    if ranks:
        output = g.Add(output, g.Mul(g.TopK(g.Reshape("x", [-1]), [1], outputs=2)[0], 0.0))
    return darkling.load(g.save("best.onnx", output, *map(g.fixed, more), names=NAMES, stride=32, **metadata))


def only(found):
    assert len(found) == 1
    return found[0].class_id, pytest.approx(found[0].score, abs=1e-4), pytest.approx(found.xyxy[0].tolist(), abs=0.01)


def test_yolov8_takes_each_cells_best_class_and_suppresses():
    net = ultralytics([[*CENTRED_BOX, 0.6, 0.9], [31, 30, 20, 12, 0.1, 0.8]], task="detect")
    assert net.names == tuple(NAMES.values())
    assert only(net.detect(WIDE)) == (1, 0.9, IN_PICTURE)


def test_yolov5_multiplies_by_the_objectness():
    net = ultralytics([[*CENTRED_BOX, 0.5, 0.8, 0.1], [9, 30, 4, 4, 0.2, 0.9, 0]], by_column=False)
    assert only(net.detect(WIDE)) == (0, 0.4, IN_PICTURE)


def test_end_to_end_rows_need_a_threshold_but_no_nms():
    net = ultralytics([[*BOX, 0.9, 1], [*BOX, 0.8, 1], [*BOX, 0.1, 0]], by_column=False, ranks=True, task="detect")
    assert net.detect(WIDE).xyxy == pytest.approx(np.array([IN_PICTURE] * 2))


@pytest.mark.parametrize("ranks", [False, True])
def test_masks_keypoints_and_rotated_boxes(ranks):
    def found(extras, *more, box=BOX if ranks else CENTRED_BOX, **metadata):
        row = [*box, *([0.9, 1] if ranks else [0, 0.9]), *extras]
        (one,) = ultralytics([row], *more, by_column=not ranks, ranks=ranks, **metadata).detect(WIDE)
        return one

    prototypes = np.ones((1, 2, 16, 16))
    prototypes[0, 1, :, 8:] = -1
    expected = np.zeros((64, 128), bool)
    expected[16:40, 40:64] = True
    assert np.array_equal(found([0, 1], prototypes, task="segment").mask.array(), expected)
    points = found([22, 26, 0.7, 30, 20, 0.2], task="pose", kpt_shape=[2, 3]).keypoints
    assert np.asarray(points) == pytest.approx(np.array([[44, 20, 0.7], [60, 8, 0.2]]))
    corners = np.asarray(found([np.pi / 6], box=CENTRED_BOX, task="obb").corners)
    along, across = 20 * np.array([3**0.5 / 2, 0.5]), 12 * np.array([-0.5, 3**0.5 / 2])
    for corner in (np.array([60, 28]) + a * along + b * across for a in (-1, 1) for b in (-1, 1)):
        assert np.abs(corners - corner).sum(axis=1).min() < 0.01


def yolox(focus=True):
    """Its objectness is a 255th of the first channel's top left value, and its score that of the last value."""
    g = Graph(1, 3, 64, 64)
    parts = [g.Slice("x", [y, x], [64, 64], [2, 3], [2, 2]) for x in (0, 1) for y in (0, 1)]
    first = g.conv(g.Concat(*parts, axis=1), 12, 4, 3) if focus else g.conv("x", 3, 4, 3)
    rows, places = np.zeros((1, 84, 7)), np.zeros((2, 1, 84, 7))
    rows[0, 64 + 5, :4] = [0.5, 0.25, 0, np.log(0.5)]
    places[0, 0, 64 + 5, 4] = places[1, 0, 64 + 5, 6] = 1 / 255
    pixels = g.Reshape("x", [-1])
    scores = g.Add(g.Mul(g.Gather(pixels, 0), places[0]), g.Mul(g.Gather(pixels, -1), places[1]))
    return g.save("yolox.onnx", g.Add(g.fixed(rows, first), scores))


def test_yolox_gets_bgr_bytes_at_the_top_left_of_grey():
    assert only(darkling.load(yolox()).detect(WIDE, threshold=0.01)) == (1, 50 * 114 / 255**2, [32, 32, 64, 48])


@pytest.mark.parametrize(
    ("producer", "levels", "box"), [("pytorch", 3, [56, 8, 120, 56]), ("PaddlePaddle", 4, [56, 20, 120, 44])]
)
def test_nanodet_and_picodet_take_the_mean_of_their_bins(producer, levels, box):
    g = Graph(1, 3, 64, 64)
    logits = [np.full((1, cells, 2), -9.0) for cells in (64, 16, 4, 1)[:levels]]
    bins = [np.full((1, one.shape[1], 4, 8), -99.0) for one in logits]
    logits[0][0, 3 * 8 + 5, 1] = 0
    bins[0][0, 3 * 8 + 5, [0, 1, 2, 2, 3], [2, 1, 1, 3, 2]] = 0
    outputs = [g.Sigmoid(g.fixed(one)) for one in logits] + [g.fixed(one.reshape(1, -1, 32)) for one in bins]
    assert only(darkling.load(g.save("net.onnx", *outputs, producer=producer)).detect(WIDE)) == (1, 0.5, box)


def test_a_file_without_marks_is_not_guessed_at_until_it_is_imported(picture):
    yolox(focus=False)
    for command in ["detect", picture], ["classify", picture], ["eval", "--data", "."]:
        assert "darkling import" in run(DARKLING, command[0], "yolox.onnx", *command[1:], status=1).stderr
    assert "yolox: 1 x cells" in run(DARKLING, "import", "yolox.onnx", "--out", "net", status=1).stderr
    with pytest.raises(darkling.Error, match="gives 1x84x7, but the family ssd gives"):
        darkling.import_onnx("yolox.onnx", "net", family="ssd", fit="stretch", channels="rgb", range=1)
    assert not Path("net").exists()
    Path("pets.txt").write_text("cat\ndog\n")
    run(
        DARKLING,
        "import",
        "yolox.onnx",
        "--out",
        "net",
        "--family",
        "yolox",
        "--channels",
        "rgb",
        "--names",
        "pets.txt",
    )
    assert "--overwrite" in run(DARKLING, "import", "yolox.onnx", "--out", "net", status=1).stderr
    net = darkling.load("net")
    assert net.names == ("cat", "dog")
    assert only(net.detect(WIDE)) == (1, 200 * 114 / 255**2, [32, 32, 64, 48])


def test_an_imported_classifier_gets_its_preprocessing_and_a_softmax():
    g = Graph("batch", 3, "height", "width")
    g.save("net.onnx", g.Flatten(g.GlobalAveragePool("x")))
    wanted = {"family": "classifier", "size": 8, "fit": "centre_crop", "channels": "bgr", "range": 1}
    for change, complaint in [
        ({"size": None}, "--size"),
        ({"fit": None, "range": None}, "give --fit, --range"),
        ({"mean": [123, 116, 103]}, "white is only 1"),
        ({"std": [1, 2]}, "has 2 numbers"),
    ]:
        with pytest.raises(darkling.Error, match=complaint):
            darkling.import_onnx("net.onnx", "net", **wanted | change)
    net = darkling.load(darkling.import_onnx("net.onnx", "net", **wanted, mean=[0.1, 0.2, 0.3], std=0.5))
    shares = np.exp((np.array([50, 100, 200]) / 255 - [0.1, 0.2, 0.3]) / 0.5)
    assert net.size == (8, 8)
    assert [one.score for one in net.classify(WIDE)] == pytest.approx(shares[::-1] / shares.sum(), abs=1e-5)


@pytest.mark.parametrize("last", ["Softmax", "Sigmoid"])
def test_a_classifiers_own_probabilities_are_kept(last):
    g = Graph(1, 3, 8, 8)
    g.save("net.onnx", g.Identity(getattr(g, last)(g.Flatten(g.GlobalAveragePool("x")))))
    Path("data.yaml").write_text("path: .\nnames:\n  0: r\n  1: g\n  2: b\n")
    darkling.import_onnx(
        "net.onnx", "net", family="classifier", fit="stretch", channels="rgb", range=1, names="data.yaml"
    )
    terms = np.exp(WIDE[0, 0] / 255)
    expected = terms / (terms.sum() if last == "Softmax" else 1 + terms)
    found = {one.label: one.score for one in darkling.load("net").classify(WIDE)}
    assert found == pytest.approx(dict(zip("rgb", expected, strict=True)), abs=1e-5)


def test_an_export_serves_every_command_as_its_source_does(anchor_free_model, squares, picture):
    run(DARKLING, "export", anchor_free_model, "--onnx", "best.onnx")
    run(DARKLING, "quantize", "best.onnx", "--data", squares, "--out", "small")
    cv2.imwrite("large.png", np.tile(cv2.imread(str(picture))[::2, ::2], (2, 3, 1)))
    own, exported = (darkling.load(one).detect("large.png", tile=True) for one in (anchor_free_model, "best.onnx"))
    assert len(own) >= 12
    assert np.sort(exported.xyxy, axis=0) == pytest.approx(np.sort(own.xyxy, axis=0), abs=0.01)
    assert darkling.load("small").detect(picture)[:2].xyxy.sum(axis=0) == pytest.approx(
        darkling.load("best.onnx").detect(picture)[:2].xyxy.sum(axis=0), abs=3
    )
    assert darkling_json("info", "best.onnx")[0]["family"] == "darkling"
    with serving("best.onnx") as server:
        reply = json.load(urllib.request.urlopen(f"{server.url}/models/best", picture.read_bytes()))
    assert len(reply["detections"]) == len(darkling.load(anchor_free_model).detect(picture)) >= 2
    for command in ["export", "--onnx", "other.onnx"], ["train", "--data", squares, "--out", "run"]:
        assert "is an ONNX model" in run(DARKLING, command[0], "best.onnx", *command[1:], status=1).stderr


def test_an_export_is_not_scored_on_what_its_source_was_trained_on(anchor_free_model, squares, held_out):
    darkling.load(anchor_free_model).export("best.onnx")
    with pytest.raises(darkling.Error, match=r"has samples that best\.onnx was trained on"):
        darkling.load("best.onnx").evaluate(squares)
    shutil.copy(anchor_free_model / "data.provenance", ".")
    own, exported = (darkling.load(one).evaluate(squares) for one in (anchor_free_model, "best.onnx"))
    assert exported.samples == own.samples == held_out
    assert exported.metrics == pytest.approx(own.metrics, abs=1e-3)


def test_an_export_with_nms_numbers_the_pictures_of_a_batch(model, picture):
    darkling.load(model).export("net.onnx", nms=0.45)
    one = darkling.load_image(picture)[::2, ::2].transpose(2, 0, 1) / np.float32(255)
    batch = np.stack([one, one * 0 + 0.5, one[:, ::-1]])
    (expected,) = onnxruntime.InferenceSession("net.onnx").run(None, {"images": batch})
    assert darkling.load("net.onnx").infer(batch)["detections"] == pytest.approx(expected, abs=1e-3)
