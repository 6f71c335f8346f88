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


PI_5, PI_4 = ["qemu-aarch64", "-cpu", "cortex-a76"], ["qemu-aarch64", "-cpu", "cortex-a72"]
PYTHON = BUILD / "arm-python/bin/python"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    wheel = max(ROOT.glob("dist/*aarch64.whl"))
    run(*PI_4, PYTHON, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, wheel)
    return folder


def assert_detects_as_here(command, model, picture, pixels):
    got = json.loads(run(*command, "detect", model, picture, "--json").stdout)["detections"]
    expected = darkling_json("detect", model, picture)[0]["detections"]
    assert len(got) == 2
    assert sorted(one["box"] for one in got) == [
        pytest.approx(box, abs=pixels) for box in sorted(one["box"] for one in expected)
    ]


@pytest.mark.parametrize("board", [PI_5, PI_4])
def test_it_trains_and_detects(board, installed, squares, model, picture):
    Path("net.cfg").write_text(anchor_free_cfg())
    done = run(*board, PYTHON, "-c", JOB, squares, model, picture, env=os.environ | {"PYTHONPATH": installed})
    assert done.stdout == "2\n"
    assert Path("run/final.weights").exists()
    assert "neon" in run(*board, installed / "bin/darkling", "devices").stdout
    assert_detects_as_here([*board, installed / "bin/darkling"], model, picture, 0.01)


def test_int8_is_made_where_there_are_dot_products_and_runs_on_either_board(installed, squares, model, picture):
    command = installed / "bin/darkling"
    words = ["quantize", model, "--data", squares, "--out", "int8"]
    run(*PI_5, command, *words)
    assert "dot products" in run(*PI_4, command, *words[:-1], "other", status=1).stderr
    for board in PI_5, PI_4:
        assert_detects_as_here([*board, command], "int8", picture, 1)
