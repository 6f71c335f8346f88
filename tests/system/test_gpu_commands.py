import csv
import json
import os
from pathlib import Path

import pytest
from harness import DARKLING, darkling_json, detector_cfg, run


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
        (["--device", "opencl", "--precision", "fp16"], "need a CUDA device"),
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


def test_training_on_opencl_follows_the_cpu(squares):
    Path("net.cfg").write_text(detector_cfg())
    losses = {}
    for device in "cpu", "opencl":
        run(DARKLING, "train", "net.cfg", "--data", squares, "--out", device, "--steps", 12, "--device", device)
        losses[device] = [
            float(row["loss"]) for row in csv.DictReader(Path(device, "metrics.csv").read_text().splitlines())
        ]
    assert losses["opencl"] == pytest.approx(losses["cpu"], rel=1e-3)


def test_selftest_reports_every_trial():
    report = json.loads(run(DARKLING, "selftest", "--device", "opencl", "--json", "--quick").stdout)
    assert report["passed"]
    assert {"op: batch norm", "steps of Adam", "BLAS"} <= {trial["name"] for trial in report["trials"]}
