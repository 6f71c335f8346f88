"""Exported files, in other runtimes."""

import json
import sys
from pathlib import Path

import cv2
import darkling
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import DARKLING, NAMES, RECORDINGS, ROOT, cfg_text, distance, needs_recordings, run, scene


def session(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def as_input(pixels):
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 255, np.float32)


def require_own_boxes(net, pixels, boxes, scores, threshold):
    """Without NMS, every box and class over the threshold is one of ours."""
    own = net.detect(pixels, threshold=threshold, nms=1)
    places, classes = np.nonzero(scores > threshold)
    edges = np.clip(boxes[places], 0, net.size * 2)
    rows = np.column_stack([classes, scores[places, classes], edges[:, :2], edges[:, 2:] - edges[:, :2]])
    rows = rows[(rows[:, 4:] > 0).all(axis=1)]
    assert len(rows) == len(own) > 0
    for one in own:
        assert np.abs(rows - [one.class_id, one.score, *one.box]).dot([1, 100, 1, 1, 1, 1]).min() < 0.05


def require_same_in_both_runtimes(net, pixels):
    net.export("net.onnx")
    batch = np.concatenate([as_input(pixels[::-1]), as_input(pixels)])
    boxes, scores = session("net.onnx").run(["boxes", "scores"], {"images": batch})
    require_own_boxes(net, pixels, boxes[1], scores[1], 0.25)
    other = cv2.dnn.readNetFromONNX("net.onnx")
    other.setInput(batch[1:])
    boxes, scores = other.forward(["boxes", "scores"])
    require_own_boxes(net, pixels, boxes[0], scores[0], 0.25)


def test_decoded_boxes_metadata_and_nms(model, picture):
    net = darkling.load(model)
    pixels = darkling.load_image(picture)[::2, ::2]
    require_same_in_both_runtimes(net, pixels)
    metadata = session("net.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(metadata["names"]) == NAMES
    assert json.loads(metadata["preprocessing"])["fit"] == "stretch"

    run(DARKLING, "export", model, "--onnx", "nms.onnx", "--nms", 0.45)
    (rows,) = session("nms.onnx").run(None, {"images": np.concatenate([0 * as_input(pixels) + 0.5, as_input(pixels)])})
    expected = sorted(
        [1, one.class_id, one.score, *one.box[:2], *np.add(one.box[:2], one.box[2:])] for one in net.detect(pixels)
    )
    assert rows == pytest.approx(np.array(expected), abs=1e-3)
    run(DARKLING, "export", model, "--onnx", "nms.onnx")
    Path("mine.onnx").write_text("mine")
    assert "--overwrite" in run(DARKLING, "export", model, "--onnx", "mine.onnx", status=1).stderr


def test_the_anchor_free_head_has_the_same_outputs_as_the_others(anchor_free_model, picture):
    net = darkling.load(anchor_free_model)
    pixels = darkling.load_image(picture)[::2, ::2]
    require_same_in_both_runtimes(net, pixels)
    net.export("nms.onnx", nms=0.45)
    (rows,) = session("nms.onnx").run(["detections"], {"images": as_input(pixels)})
    assert sorted(rows[:, 2]) == pytest.approx(sorted(one.score for one in net.detect(pixels)), abs=1e-4)
    net.export("raw.onnx", raw=True)
    raw = session("raw.onnx").run(["layer_3", "layer_6"], {"images": as_input(pixels)})
    for got, expected in zip(raw, net.run(as_input(pixels)).values(), strict=True):
        assert distance(got, expected) < 1e-5


def untrained(layers):
    Path("net.cfg").write_text(cfg_text(f"[net] width=12 height=8 channels=3 {layers}"))
    count = json.loads(run(DARKLING, "info", "net.cfg", "--json").stdout)["parameters"]
    values = np.random.default_rng(0).uniform(-0.3, 0.4, count).astype(np.float32)
    Path("net.weights").write_bytes(np.array([0, 2, 5, 0, 0], np.int32).tobytes() + values.tobytes())
    return darkling.load("net.cfg", "net.weights")


@pytest.mark.parametrize(
    ("filters", "head"),
    [
        (14, "[yolo] num=2 classes=2 anchors=3,4,6,5 scale_x_y=1.2"),
        (14, "[yolo] num=2 classes=2 anchors=3,4,6,5 scale_x_y=2 new_coords=1"),
        (22, "[Gaussian_yolo] num=2 classes=2 anchors=3,4,6,5 yolo_point=left_top"),
        (14, "[region] num=2 classes=2 anchors=1,2,2,1 softmax=1"),
        (14, "[region] num=2 classes=2 anchors=1,2,2,1 softmax=1 background=1"),
        (2, "[connected] output=48 activation=logistic [detection] side=2 num=2 classes=2 coords=4 sqrt=1 softmax=1"),
    ],
)
def test_every_kind_of_head_decodes_as_ours_does(filters, head):
    net = untrained(f"[convolutional] filters={filters} size=3 stride=2 pad=1 activation=leaky {head}")
    pixels = np.random.default_rng(1).integers(0, 256, (8, 12, 3), np.uint8)
    net.export("net.onnx")
    boxes, scores = session("net.onnx").run(None, {"images": as_input(pixels)})
    require_own_boxes(net, pixels, boxes[0], scores[0], 0.1)
    net.export("raw.onnx", raw=True)
    (expected,) = net.run(as_input(pixels)).values()
    assert distance(session("raw.onnx").run(None, {"images": as_input(pixels)})[0], expected) < 1e-5


def test_a_classifier_gives_scores_and_a_recurrent_layer_is_refused():
    net = untrained("[convolutional] filters=5 size=3 activation=mish [maxpool] size=2 stride=2 [avgpool] [softmax]")
    net.export("net.onnx")
    batch = np.random.default_rng(1).random((3, 3, 8, 12), np.float32)
    assert distance(session("net.onnx").run(["scores"], {"images": batch})[0], net.run(batch)[3][..., 0, 0]) < 1e-5
    with pytest.raises(darkling.Error, match=r"\[lstm\].* is recurrent"):
        untrained("[lstm] output=4").export("lstm.onnx")
    assert not Path("lstm.onnx").exists()


def feed_forward_cases():
    manifest = RECORDINGS / "conformance/manifest.json"
    cases = json.loads(manifest.read_text())["forward"] if manifest.exists() else []
    return [pytest.param(case, id=case["name"]) for case in cases if not case["sequence"]]


@needs_recordings
@pytest.mark.parametrize("case", feed_forward_cases())
def test_raw_outputs_match_darknet(case):
    folder = RECORDINGS / "conformance/forward" / case["name"]
    run(DARKLING, "export", "net.cfg", "net.weights", "--onnx", Path("net.onnx").absolute(), "--raw", cwd=folder)
    exported = session("net.onnx")
    inputs = np.load(folder / "input.npy")
    outputs = exported.run(None, {"images": inputs.reshape(-1, *exported.get_inputs()[0].shape[1:])})
    for got, path in zip(
        outputs, sorted((folder / "expected").iterdir(), key=lambda path: int(path.stem)), strict=True
    ):
        assert got.shape == np.load(path).shape
        assert distance(got, np.load(path)) <= case["tolerance"]


@needs_recordings
def test_a_published_detector_gives_our_boxes():
    net = darkling.load(RECORDINGS / "models/yolo-fastest-1.1")
    require_same_in_both_runtimes(
        net, cv2.resize(darkling.load_image(RECORDINGS / "datasets/photos/dog.jpg"), net.size)
    )


def test_the_batch_can_be_fixed(model):
    run(DARKLING, "export", model, "--onnx", "three.onnx", "--batch", 3)
    session = onnxruntime.InferenceSession("three.onnx")
    assert {one.shape[0] for one in session.get_inputs() + session.get_outputs()} == {3}
    assert len(session.run(None, {"images": np.zeros((3, 3, 64, 64), np.float32)})[0]) == 3


@pytest.mark.parametrize(
    "fit",
    [
        "",
        "letter_box=1",
        "bgr=1\ninput_range=255\nmean=2,3,4\nstd=255,250,245\nalign_corners=0",
    ],
)
@pytest.mark.parametrize("form", [{}, {"nms": 0.45}, {"single_output": True}])
def test_the_example_finds_what_detect_finds(model, fit, form):
    Path("net.cfg").write_text((model / "model.cfg").read_text().replace("[net]", f"[net]\n{fit}"))
    pixels = scene(150, 120, [(0, 10, 14, 40), (1, 90, 70, 40)])
    cv2.imwrite("wide.png", pixels[..., ::-1] if "bgr" in fit else pixels)
    net = darkling.load("net.cfg", model / "final.weights", names=model / "model.names")
    net.export("net.onnx", threshold=0.25, **form)
    printed = run(sys.executable, ROOT / "examples/onnx_detect.py", "net.onnx", "wide.png").stdout
    theirs = {line.split()[0]: list(map(float, line.split()[2:])) for line in printed.splitlines()}
    found = net.detect("wide.png", threshold=0.25)
    assert len(found) == 2
    assert theirs == {one.label: pytest.approx(box, abs=0.1) for one, box in zip(found, found.xyxy, strict=True)}
    again = darkling.load("net.onnx").detect("wide.png")
    assert [one.label for one in again] == [one.label for one in found]
    assert again.xyxy == pytest.approx(found.xyxy, abs=0.01)
