"""The commands on an OpenCL device."""

import json
import os
import struct
from pathlib import Path

import darkling
import numpy as np
import pytest
from harness import DARKLING, anchor_free_cfg, darkling_json, detector_cfg, losses_in, run, scene, write_video


def test_devices_are_listed_with_their_limits_or_the_reason():
    devices = {one["name"]: one for one in darkling_json("devices")[0]["devices"]}
    assert all(
        devices["opencl:0"][key] > 0 for key in ("memory_bytes", "largest_allocation_bytes", "largest_work_group")
    )
    if "cuda:0" not in devices:
        assert devices["cuda"]["description"] in run(DARKLING, "selftest", "--device", "cuda", status=1).stderr
        assert any(word in devices["cuda"]["description"] for word in ("NVIDIA's driver", "CUDA toolkit"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--device", "opencl:99"], "numbered 0 to"),
        (["--device", "opencl:0,1"], "only training can use several"),
        (["--device", "opencl", "--precision", "tf32"], "needs a CUDA device"),
        (["--device", "cpu", "--precision", "fp16"], "needs a CUDA or OpenCL device"),
        (["--device", "opencl", "--batch", 1 << 20], "of memory on opencl:0"),
    ],
)
def test_what_a_device_cannot_do_is_an_error(model, flags, message):
    assert message in run(DARKLING, "bench", model, *flags, status=1).stderr


def test_a_missing_opencl_driver_is_named(model):
    Path("vendors").mkdir()
    environment = os.environ | {"OCL_ICD_VENDORS": str(Path("vendors").absolute())}
    assert (
        "no OpenCL device was found"
        in run(DARKLING, "bench", model, "--device", "opencl", env=environment, status=1).stderr
    )


def test_auto_leaves_a_processor_to_the_cpu_device(model):
    descriptions = {one["name"]: one["description"] for one in darkling_json("devices")[0]["devices"]}
    assert "(a processor)" not in descriptions[darkling_json("bench", model, "--seconds", 0)[0]["device"]]


@pytest.mark.parametrize(
    ("precision", "steps", "tolerance"), [("fp32", 12, 1e-3), ("fp16", 4, 1e-2), ("bf16", 4, 1e-2)]
)
def test_training_on_opencl_follows_the_cpu(squares, precision, steps, tolerance):
    """Each step amplifies the rounding of those before it, so 16 bits can be followed only for a few."""
    Path("net.cfg").write_text(detector_cfg())
    words = [DARKLING, "train", "net.cfg", "--data", squares, "--steps", steps]
    run(*words, "--out", "cpu", "--device", "cpu")
    assert f"in {precision}" in run(*words, "--out", "gpu", "--device", "opencl", "--precision", precision).stderr
    assert losses_in("gpu") == pytest.approx(losses_in("cpu"), rel=tolerance)


def test_a_detector_is_learnt_in_fp16(squares):
    Path("net.cfg").write_text(anchor_free_cfg())
    assert darkling.train(squares, "run", cfg="net.cfg", device="opencl", precision="fp16").validation.ap50 > 0.9


def test_an_overflow_in_fp16_costs_no_step_and_resuming_is_exact(squares):
    """The loss is weighted so that its gradients overflow at the first loss scale."""
    Path("net.cfg").write_text(anchor_free_cfg() + "box_weight=7500\nclass_weight=2000\n")
    words = [DARKLING, "train", "net.cfg", "--data", squares, "--device", "opencl", "--precision", "fp16", "--out"]
    assert "skipped" not in run(*words, "whole", "--steps", 4).stderr
    run(*words, "parts", "--steps", 2)
    (loss_scale,) = struct.unpack_from("<d", Path("parts/checkpoint").read_bytes(), 16 + 120)
    assert loss_scale < 1024
    run(*words, "parts", "--steps", 4, "--resume")
    assert Path("parts/final.weights").read_bytes() == Path("whole/final.weights").read_bytes()
    run(DARKLING, "train", "net.cfg", "--data", squares, "--device", "cpu", "--out", "cpu", "--steps", 4)
    assert losses_in("whole") == pytest.approx(losses_in("cpu"), rel=5e-2)


@pytest.mark.parametrize("which", ["model", "anchor_free_model"])
@pytest.mark.parametrize(("precision", "pixels"), [("fp32", 0.01), ("fp16", 0.5)])
def test_batches_give_each_picture_its_own_result(request, which, precision, pixels):
    folder = request.getfixturevalue(which)
    pictures = [scene(64 + i % 5, 64, [(i % 2, 4 + i, 30 - i // 2, 20)]) for i in range(37)]
    net = darkling.load(folder, device="opencl", precision=precision)
    assert net.batch_size > 1
    got = net.detect_batch(pictures, bgr=True, threshold=0.1)
    # Without NMS, since rounding may decide between two boxes of nearly the same score.
    candidates = darkling.load(folder, device="cpu").detect_batch(pictures, bgr=True, threshold=0.1, nms=1)
    for own, expected in zip(got, candidates, strict=True):
        best = expected.filter(classes=own[0].class_id, threshold=expected[0].score - pixels / 50)
        assert any(np.allclose(own[0].box, one.box, rtol=0, atol=pixels) for one in best)


def test_the_commands_keep_their_order_in_batches(model, squares, picture):
    sources = [picture, write_video("in.mp4", 35), squares]
    own, expected = (darkling_json("detect", model, *sources, "--device", device) for device in ("opencl", "cpu"))
    assert [(one["image"], one.get("frame"), len(one["detections"])) for one in own] == [
        (one["image"], one.get("frame"), len(one["detections"])) for one in expected
    ]
    own, expected = (
        darkling_json("eval", model, "--data", squares, "--split", "train", "--device", device)[0]
        for device in ("opencl", "cpu")
    )
    assert own["ap"] == pytest.approx(expected["ap"], abs=1e-3)


def test_selftest_reports_every_trial():
    report = json.loads(run(DARKLING, "selftest", "--device", "opencl", "--json", "--quick").stdout)
    assert report["passed"]
    assert {"op: batch norm", "steps of Adam", "BLAS"} <= {case["name"] for case in report["trials"]}
