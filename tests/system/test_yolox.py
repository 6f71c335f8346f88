"""YOLOX as a starting point, from files that have its makers' structure and random weights."""

import os
import re
from pathlib import Path

import darkling
import numpy as np
import onnxruntime
import pytest
from harness import BUILD, DARKLING, darkling_json, run, write_squares
from onnx_graphs import Graph

SIDE = 128
COCO_DOG = 16
SHORT = ["--steps", 1, "--size", f"{SIDE}x{SIDE}", "--device", "cpu"]


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def write_yolox(path, width=16, depthwise=True, activation=Graph.silu):
    g = Graph(1, 3, SIDE, SIDE, opset=11)

    def conv(x, channels, filters, size=1, stride=1):
        if size > 1 and depthwise and channels != 12:
            x, size, stride = activation(g, g.conv(x, channels, channels, size, stride, channels)), 1, 1
        return activation(g, g.conv(x, channels, filters, size, stride))

    def csp(x, channels, filters, blocks=1, residual=False):
        half = filters // 2
        main, side = conv(x, channels, half), conv(x, channels, half)
        for _ in range(blocks):
            y = conv(conv(main, half, half), half, half, 3)
            main = g.Add(y, main) if residual else y
        return conv(g.Concat(main, side, axis=1), filters, filters)

    def up(x):
        return g.Resize(x, np.float32([]), np.float32([1, 1, 2, 2]))

    def level(x, channels):
        stem = conv(x, channels, c3)
        naming, placing = (conv(conv(stem, c3, c3, 3), c3, c3, 3) for _ in range(2))
        parts = g.conv(placing, c3, 4), g.Sigmoid(g.conv(placing, c3, 1)), g.Sigmoid(g.conv(naming, c3, 80))
        return g.Reshape(g.Concat(*parts, axis=1), [1, 85, -1])

    c2, c3, c4, c5 = (width * factor for factor in (2, 4, 8, 16))
    phases = [g.Slice("x", [y, x], [SIDE, SIDE], [2, 3], [2, 2]) for x in (0, 1) for y in (0, 1)]
    x = csp(conv(conv(g.Concat(*phases, axis=1), 12, width, 3), width, c2, 3, 2), c2, c2, 1, True)
    dark3 = csp(conv(x, c2, c3, 3, 2), c3, c3, 3, True)
    dark4 = csp(conv(dark3, c3, c4, 3, 2), c4, c4, 3, True)
    x = conv(conv(dark4, c4, c5, 3, 2), c5, c4)
    pools = [g.MaxPool(x, kernel_shape=[size] * 2, pads=[size // 2] * 4) for size in (5, 9, 13)]
    top = conv(csp(conv(g.Concat(x, *pools, axis=1), 2 * c5, c5), c5, c5), c5, c4)
    middle = conv(csp(g.Concat(up(top), dark4, axis=1), c5, c4), c4, c3)
    p3 = csp(g.Concat(up(middle), dark3, axis=1), c4, c3)
    p4 = csp(g.Concat(conv(p3, c3, c3, 3, 2), middle, axis=1), c4, c4)
    p5 = csp(g.Concat(conv(p4, c4, c4, 3, 2), top, axis=1), c5, c5)
    return g.save(path, g.Transpose(g.Concat(level(p3, c3), level(p4, c4), level(p5, c5), axis=2), perm=[0, 2, 1]))


def logit(score):
    return np.log(score / (1 - score))


@pytest.mark.parametrize(("name", "width", "depthwise"), [("nano", 16, True), ("tiny", 24, False), ("s", 32, False)])
def test_the_network_starts_as_the_file_is_and_keeps_cocos_classes(name, width, depthwise):
    file = write_yolox("any.onnx", width, depthwise)
    data = write_squares(Path("data"), 12)
    (data / "squares.names").write_text("Dog\nsquare")
    for number in range(0, 8, 2):  # Large objects call for the coarsest level.
        (data / f"{number}.txt").write_text("0 .5 .5 .9 .9")
    run(DARKLING, "new", "small", "--data", data, "--out", "net.cfg", "--backbone", file, *SHORT[:4])
    cfg = Path("net.cfg").read_text()
    assert f"backbone=yolox-{name}\n" in cfg
    Path("net.cfg").write_text(cfg.replace("[net]", "[net]\nfreeze=1000\nprecision=fp32"))
    said = run(DARKLING, "train", "net.cfg", "--data", data, "--out", "run", "--backbone", file, *SHORT).stderr
    assert "knows these classes already: Dog\n" in said

    rgb = np.random.default_rng(0).random((1, 3, SIDE, SIDE), np.float32)
    (rows,) = onnxruntime.InferenceSession(file).run(None, {"x": 255 * rgb[:, ::-1]})[0]
    levels = darkling.load("run", device="cpu").run(rgb).values()
    got = np.concatenate([level[0].reshape(6, -1).T for level in levels])
    strides = np.repeat([8, 16, 32], [256, 64, 16])[:, None]
    shift, half = (rows[:, :2] - 0.5) * strides, np.exp(rows[:, 2:4]) * strides / 2
    assert got[:, :4] == pytest.approx(np.hstack([half - shift, half + shift]), rel=1e-3, abs=1e-3)
    assert logit(got[:, 4]) == pytest.approx(logit(rows[:, 4]) + logit(rows[:, 5 + COCO_DOG]) - 2, abs=1e-3)
    assert logit(got[:, 5]) == pytest.approx(logit(rows[:, 4]) - np.log(2), abs=1e-3)

    run(DARKLING, "export", "run", "--onnx", "own.onnx", "--raw")
    for exported, own in zip(onnxruntime.InferenceSession("own.onnx").run(None, {"images": rgb}), levels, strict=True):
        assert exported == pytest.approx(own, rel=1e-3, abs=1e-3)


def test_the_default_is_yolox_if_that_can_be_had(squares):
    Path("cache/darkling/models/yolox-nano").mkdir(parents=True)
    write_yolox("cache/darkling/models/yolox-nano/model.onnx")
    result = darkling.train(squares, "run", steps=1, size=(SIDE, SIDE), device="cpu")
    assert (result.backbone, result.missed_backbone) == ("yolox-nano", "")
    assert darkling.load(darkling.pull("yolox-nano")).names[COCO_DOG] == "dog"


def test_a_download_with_another_checksum_is_discarded(monkeypatch, tmp_path):
    write_yolox("yolox_s.onnx")
    monkeypatch.setenv("DARKLING_MIRROR", f"file://{tmp_path}")
    assert "checksum" in run(DARKLING, "pull", "yolox-s", status=1).stderr
    assert not list(Path("cache").rglob("*.onnx*"))


def test_other_networks_are_refused(squares):
    words = [DARKLING, "train", "--data", squares, "--out", "run", *SHORT, "--backbone"]
    assert "no YOLOX nano" in run(*words, write_yolox("wide.onnx", 8), status=1).stderr
    assert "Relu" in run(*words, write_yolox("relu.onnx", activation=lambda g, x: g.Relu(x)), status=1).stderr
    run(DARKLING, "new", "small", "--data", squares, "--out", "net.cfg", "--backbone", "yolox-tiny")
    assert "differs at layer" in run(*words, write_yolox("nano.onnx"), "net.cfg", status=1).stderr
    assert not Path("run").exists()
    assert darkling_json("info", "net.cfg")[0]["parameters"] > 3e6


@pytest.mark.skipif(not (BUILD / "stand-ins").is_dir(), reason="built without the CUDA toolkit")
def test_a_large_card_trains_the_large_template_and_the_run_keeps_it(squares):
    for name, width, depthwise in ("nano", 16, True), ("s", 32, False):
        Path(f"cache/darkling/models/yolox-{name}").mkdir(parents=True)
        write_yolox(f"cache/darkling/models/yolox-{name}/model.onnx", width, depthwise)
    card = {"STAND_IN_IDLE": "1", "STAND_IN_TOTAL_GB": "8", "DARKLING_TRUST_GPU": "1"}
    card = os.environ | card | {"LD_LIBRARY_PATH": str(BUILD / "stand-ins")}
    words = [DARKLING, "train", "--data", squares, "--device", "cuda", "--size", f"{SIDE}x{SIDE}", "--out"]
    assert "this GPU gets the large template" in run(*words, "large", env=card).stderr
    cfg = Path("large/model.cfg").read_text()
    assert "backbone=yolox-s\n" in cfg
    steps = int(re.search(r"max_batches=(\d+)", cfg)[1])
    run(DARKLING, "train", "--resume", "large", "--device", "cpu", "--steps", steps + 1)
    assert "backbone=yolox-s\n" in Path("large/model.cfg").read_text()

    card["DARKLING_MIRROR"] = "file:///nonexistent"
    Path("cache/darkling/models/yolox-s/model.onnx").unlink()
    assert "so the small template trains" in run(*words, "small", "--steps", 1, env=card).stderr
    assert "backbone=yolox-nano\n" in Path("small/model.cfg").read_text()
