"""Fixtures: a folder for each test, and models that have learnt the squares."""

import os
import shutil

import cv2
import pytest
from harness import DARKLING, anchor_free_cfg, darkling_json, detector_cfg, run, scene, write_squares
from playwright.sync_api import expect, sync_playwright

os.environ["no_proxy"] = "127.0.0.1"
# Only the test of the real download may reach the hub.
os.environ.setdefault("REAL_HF_ENDPOINT", os.environ.get("HF_ENDPOINT", "https://huggingface.co"))
os.environ["HF_ENDPOINT"] = "file:///nonexistent"
os.environ["DARKLING_MIRROR"] = "file:///nonexistent"
os.environ["HF_HOME"] = "/nonexistent"
for variable in "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN":
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Jobs that start together race to make the same session folder.
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(tmp_path))


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return write_squares(tmp_path_factory.mktemp("data") / "squares")


@pytest.fixture(scope="session")
def held_out(squares):
    """How many of the squares a training holds out."""
    count = darkling_json("check", "--data", squares)[0]["validation_samples"]
    assert 8 <= count <= 28
    return count


@pytest.fixture(scope="session")
def model(tmp_path_factory, squares):
    """The folder of a detector that has learnt the squares."""
    folder = tmp_path_factory.mktemp("model")
    (folder / "net.cfg").write_text(detector_cfg())
    run(DARKLING, "train", folder / "net.cfg", "--data", squares, "--out", folder / "run", "--device", "cpu")
    return folder / "run"


@pytest.fixture(scope="session")
def anchor_free_model(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("anchor-free")
    (folder / "net.cfg").write_text(anchor_free_cfg())
    run(DARKLING, "train", folder / "net.cfg", "--data", squares, "--out", folder / "run", "--device", "cpu")
    return folder / "run"


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=120_000)
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def picture(tmp_path):
    """Twice the network's size, with a red square at (10, 14) and a green one at (76, 70), both 36 wide."""
    cv2.imwrite(str(tmp_path / "two.png"), scene(128, 128, [(0, 10, 14, 36), (1, 76, 70, 36)]))
    return tmp_path / "two.png"
