"""The Arm wheel, under qemu. `make test-arm-wheel` runs this."""

import json
import os
from pathlib import Path

import pytest
from harness import BUILD, ROOT, anchor_free_cfg, darkling_json, run

JOB = """
import darkling, sys
data, model, picture = sys.argv[1:]
darkling.train(data, "run", cfg="net.cfg", steps=20)
print(len(darkling.load(model).detect(picture)))
"""


@pytest.mark.parametrize("core", ["cortex-a76", "cortex-a72"])
def test_it_installs_trains_detects_and_quantizes(core, squares, model, picture):
    qemu = ["qemu-aarch64", "-cpu", core]
    python = [*qemu, BUILD / "arm-python/bin/python"]
    run(
        *python,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--target",
        "own",
        max(ROOT.glob("dist/*aarch64.whl")),
    )
    Path("net.cfg").write_text(anchor_free_cfg())
    assert run(*python, "-c", JOB, squares, model, picture, env=os.environ | {"PYTHONPATH": "own"}).stdout == "2\n"
    assert Path("run/final.weights").exists()

    command = [*qemu, "own/bin/darkling"]
    assert "neon" in run(*command, "devices").stdout
    run(*command, "quantize", model, "--data", squares, "--out", "int8")
    for which, pixels in (model, 0.01), ("int8", 1):
        got = json.loads(run(*command, "detect", which, picture, "--json").stdout)["detections"]
        expected = darkling_json("detect", which, picture)[0]["detections"]
        assert sorted(one["box"] for one in got) == [
            pytest.approx(box, abs=pixels) for box in sorted(one["box"] for one in expected)
        ]
