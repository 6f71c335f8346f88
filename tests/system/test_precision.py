"""int8 models and bfloat16 runs, through the command and the package."""

import io
import os
import shutil
import struct
import zlib
from pathlib import Path

import darkling
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import DARKLING, NAMES, SIDE, cfg_text, convolution, darkling_json, distance, run, weights_in

pytestmark = pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="these need AVX2")
EMULATED = os.environ | {"DARKLING_EMULATE_BF16": "1"}


def wide_cfg(net=""):
    layers = convolution(16, 2) + convolution(32, 2) + convolution(32, 2) + convolution(32, 1)
    return cfg_text(
        f"[net] {net} width={SIDE} height={SIDE} channels=3 batch=8 adamw=1 learning_rate=0.01 max_batches=200 "
        f"policy=sgdr {layers} [convolutional] filters=6 activation=linear [boxes] layers=4 classes=2"
    )


@pytest.fixture(scope="module")
def floats(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("floats")
    (folder / "net.cfg").write_text(wide_cfg())
    return darkling.train(squares, folder / "run", cfg=folder / "net.cfg", device="cpu").folder


@pytest.fixture(scope="module")
def int8(tmp_path_factory, floats, squares):
    return darkling.quantize(floats, data=squares, out=tmp_path_factory.mktemp("int8"))


def inputs_of(squares):
    return np.stack([darkling.load_image(squares / f"{i}.png").transpose(2, 0, 1) for i in range(4)]) / np.float32(255)


def test_an_int8_model_is_smaller_and_as_good(int8, squares, held_out):
    assert int8.int8_layers == [1, 2, 3]
    assert int8.calibration_samples == 80 - held_out
    assert int8.after.bytes < int8.before.bytes / 3
    assert int8.after.evaluation.ap50 > 0.9
    assert int8.after.evaluation.ap50 == pytest.approx(int8.before.evaluation.ap50, abs=0.015)
    (scored,) = darkling_json("eval", int8.folder, "--data", squares)
    assert (scored["samples"], scored["ap"]) == (held_out, pytest.approx(int8.after.evaluation.ap))


def test_every_command_takes_the_folder(int8, squares, picture):
    (found,) = darkling_json("detect", int8.folder, picture)
    assert {one["class"] for one in found["detections"]} == set(NAMES)
    assert "int8" in run(DARKLING, "bench", int8.folder / "model.int8", "--profile", "--seconds", 0).stdout
    run(DARKLING, "info", int8.folder)
    run(DARKLING, "dream", int8.folder, picture, "--layer", 2, "--iterations", 1, "--out", "dream.png")
    assert "fine-tuning" in run(DARKLING, "train", int8.folder, "--data", squares, "--out", "more", "--steps", 1).stderr


def test_other_devices_and_onnx_agree(int8, floats, squares, caplog):
    inputs = inputs_of(squares)
    net = darkling.load(int8.folder, device="cpu")
    own = net.run(inputs)[4]
    rounding = distance(own, darkling.load(floats).run(inputs)[4])
    assert 0 < rounding < 0.05
    assert distance(darkling.load(int8.folder, device="reference").run(inputs)[4], own) < rounding / 4
    assert not caplog.text
    assert distance(darkling.load(int8.folder, device="opencl").run(inputs)[4], own) < 0.05
    assert "no int8 kernels" in caplog.text

    net.export("net.onnx", raw=True)
    onnx.checker.check_model("net.onnx", full_check=True)
    kinds = [node.op_type for node in onnx.load("net.onnx").graph.node]
    assert (kinds.count("QuantizeLinear"), kinds.count("DequantizeLinear")) == (3, 6)
    (theirs,) = onnxruntime.InferenceSession("net.onnx").run(None, {"images": inputs})
    assert distance(theirs, own) < rounding / 4


def test_calibration_needs_no_labels_and_no_particular_threads(floats, squares):
    np.save("x.npy", inputs_of(squares))
    assert "not measured" in run(DARKLING, "quantize", floats, "--data", "x.npy", "--out", "a", "--threads", 1).stdout
    run(DARKLING, "quantize", floats, "--data", "x.npy", "--out", "b", "--threads", 3)
    assert Path("a/model.int8").read_bytes() == Path("b/model.int8").read_bytes()
    shutil.copytree(squares, "bare", ignore=shutil.ignore_patterns("*.txt"))
    (result,) = darkling_json("quantize", floats, "--data", "bare", "--out", "c")
    assert (result["calibration_samples"], result["after"]["validation"]) == (80, None)
    assert (
        "labels" in run(DARKLING, "quantize", floats, "--data", "bare", "--out", "d", "--max-loss", 0, status=1).stderr
    )


def test_a_sensitive_layer_stays_in_floating_point(floats, squares):
    """Layer 1's first channel is magnified, and layer 2 undoes that, so no one scale suits layer 2's input."""
    shutil.copytree(floats, "lopsided")
    weights = weights_in(floats / "best.weights")
    second = 4 * 16 + 16 * 27
    third = second + 4 * 32 + 32 * 16 * 9
    weights[[second, second + 32]] *= 3000
    weights[third + 4 * 32 :][: 32 * 32 * 9].reshape(32, 32, 9)[:, 0] /= 3000
    Path("lopsided/best.weights").write_bytes((floats / "best.weights").read_bytes()[:20] + weights.tobytes())
    result = darkling.quantize("lopsided", data=squares, out="int8", max_loss=0.01)
    assert (result.int8_layers, result.sensitive_layers) == ([1, 3], [2])
    assert result.after.evaluation.ap50 >= result.before.evaluation.ap50 - 0.01


def test_nothing_is_replaced_or_half_written(int8, floats, squares):
    for model, out, more, words in [
        (floats, floats, ["--overwrite"], "folder of its own"),
        (floats, int8.folder, [], "--overwrite"),
        (int8.folder, "twice", [], "int8 already"),
    ]:
        assert words in run(DARKLING, "quantize", model, "--data", squares, "--out", out, *more, status=1).stderr
    with pytest.raises(darkling.Error, match="stopped"):
        darkling.quantize(floats, data=squares, out="stopped", on_progress=lambda *_: False)
    assert not Path("stopped").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("model.int8", b'"version":"1"', b'"version":"2"', "newer Darkling"),
        ("model.int8", b"darkling-int8", b"somebody-else", "not one that `quantize` wrote"),
        ("model.cfg", b"filters=32", b"filters=36", "another cfg"),
    ],
)
def test_a_wrong_file_is_named(int8, name, old, new, words):
    shutil.copytree(int8.folder, "copy")
    Path("copy", name).write_bytes((int8.folder / name).read_bytes().replace(old, new))
    with pytest.raises(darkling.Error, match=words):
        darkling.load("copy")


def test_bfloat16_is_close_or_its_absence_is_told(floats, squares, caplog):
    assert (darkling.load(floats, device="cpu", precision="bf16").precision == "fp32") == ("takes fp32" in caplog.text)
    np.save("x.npy", inputs_of(squares))
    for precision in ("fp32", "bf16"):
        run(DARKLING, "run", floats, "--input", "x.npy", "--output", precision, "--precision", precision, env=EMULATED)
    assert 0 < distance(np.load("bf16/4.npy"), np.load("fp32/4.npy")) < 0.02


def as_version_2(checkpoint):
    """That lacks the precision and the loss scale, which end the state, and the old model, which ends the file.

    Its validations have fixed columns.
    """
    stream = io.BytesIO(checkpoint[: -16 - 4])

    def count():
        return int.from_bytes(stream.read(8), "little")

    signature, _version, state = stream.read(8), count(), stream.read(128)
    steps = stream.read(8 * count())
    keys = [key for key in stream.read(count()).decode().split(",") if key]
    rows = count()
    body = struct.pack("<Q", 2) + state[:112] + struct.pack("<Q", len(steps) // 8) + steps + struct.pack("<Q", rows)
    for _ in range(rows):
        step, *values = struct.unpack(f"<q{len(keys)}d", stream.read(8 + 8 * len(keys)))
        metrics = dict(zip(keys, values, strict=True))
        columns = "ap", "ap50", "ap75", "map50", "top1", "top5", "validation_loss"
        body += struct.pack("<q7d", step, *(metrics.get(key, np.nan) for key in columns))
    body += stream.read()
    return signature + body + struct.pack("<I", zlib.crc32(body))


def test_a_run_keeps_its_precision(squares):
    Path("net.cfg").write_text(wide_cfg())

    def train(out, steps, *more):
        words = ["train", "net.cfg", "--data", squares, "--device", "cpu", "--out", out, "--steps", steps, *more]
        return run(DARKLING, *words, env=EMULATED).stderr

    assert "in fp32" in train("plain", 6)
    assert "in bf16" in train("whole", 6, "--precision", "bf16", "--threads", 1)
    train("broken", 2, "--precision", "bf16", "--threads", 3)
    train("broken", 4, "--resume")
    assert "began in bf16" in train("broken", 6, "--resume", "--precision", "fp32")
    plain, whole, broken = (Path(out, "final.weights").read_bytes() for out in ("plain", "whole", "broken"))
    assert broken == whole != plain

    train("old", 3)
    Path("old/checkpoint").write_bytes(as_version_2(Path("old/checkpoint").read_bytes()))
    train("old", 6, "--resume")
    assert Path("old/final.weights").read_bytes() == plain
