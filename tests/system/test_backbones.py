"""Pretrained backbones. One test fetches from the real hub; the others have a mirror on loopback."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import darkling
import numpy as np
import pytest
from harness import DARKLING, darkling_json, run, weights_in, write_safetensors
from timm_models import KEPT_LOGITS, MODELS, RECORD, seeded_input, seeded_weights

TIMM = json.loads(RECORD.read_text())
MOBILENET_COMMIT = "331fb803779522b685cf942e15f914fb6741c1eb"
SHORT = ["--steps", 2, "--size", "64x64", "--device", "cpu"]


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The file that the mirror serves as MobileNetV4, once it exists."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield tmp_path / "hub/timm" / MODELS["mobilenetv4"] / "resolve" / MOBILENET_COMMIT / "model.safetensors"
        server.shutdown()


def seeded_file(name, path):
    return write_safetensors(Path(path), seeded_weights(TIMM[name]["shapes"]))


def require_timms_logits(weights, expected):
    Path("logits.cfg").write_text(weights.with_suffix(".cfg").read_text().replace("[softmax]", ""))
    (logits,) = darkling.load("logits.cfg", weights, size=(96, 64), device="cpu").run(seeded_input()).values()
    assert np.abs(logits.ravel()[:KEPT_LOGITS] - expected).max() < 1e-4 * np.sqrt(np.mean(np.square(expected)))


@pytest.mark.parametrize("name", MODELS)
def test_imports_give_what_timm_gives(hub, name):
    seeded_file(name, f"cache/darkling/models/{name}/model.safetensors")
    require_timms_logits(darkling.pull(name), TIMM[name]["seeded"])


def test_the_real_download_is_verified_and_gives_what_timm_gives(monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", os.environ["REAL_HF_ENDPOINT"])
    progress = []
    try:
        weights = darkling.pull("resnet18", on_progress=lambda done, total: progress.append(done / total))
    except darkling.Error as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(f"the hub is out of reach: {error}")
    assert progress[-1] == 1
    require_timms_logits(weights, TIMM["resnet18"]["published"])

    # Only the real file has the checksum by which it is known in the cache of the hub's own tools.
    snapshot = Path("hf/hub/models--timm--resnet18.a1_in1k/snapshots/0123")
    snapshot.parent.mkdir(parents=True)
    weights.parent.rename(snapshot)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", "hf")
    require_timms_logits(darkling.pull("resnet18"), TIMM["resnet18"]["published"])


def test_without_yolox_the_default_says_that_it_starts_from_mobilenet_and_keeps_its_first_layers(hub, squares):
    seeded_file("mobilenetv4", "cache/darkling/models/mobilenetv4/model.safetensors")
    done = run(DARKLING, "train", "--data", squares, "--out", "run", "--json", *SHORT)
    assert "warning: yolox-nano cannot be had" in done.stderr
    assert "start from mobilenetv4" in done.stderr
    assert json.loads(done.stdout).items() >= {("backbone", "mobilenetv4"), ("missed_backbone", "yolox-nano")}
    assert "since yolox-nano could not be fetched" in Path("run/report.html").read_text()
    trained, imported = weights_in("run/final.weights"), weights_in(darkling.pull("mobilenetv4"))
    assert np.array_equal(trained[:10_000], imported[:10_000])
    assert 0 < np.abs(trained[100_000:200_000] - imported[100_000:200_000]).mean() < 0.05


def test_without_the_hub_training_refuses_unless_it_is_to_start_from_scratch(hub, squares):
    words = [DARKLING, "train", "--data", squares, *SHORT, "--out", "run"]
    for more in [], ["--backbone", "mobilenetv4"]:
        message = run(*words, *more, status=1).stderr
        assert "404" in message
        assert "--backbone none" in message
        assert not Path("run").exists()
    with pytest.raises(darkling.Error, match="backbone none"):
        darkling.train(squares, "from-python", steps=1, size=(64, 64))
    run(*words, "--backbone", "none")
    assert "freeze" not in Path("run/model.cfg").read_text()


def test_a_file_with_another_checksum_is_discarded(hub):
    seeded_file("mobilenetv4", hub)
    assert "checksum" in run(DARKLING, "pull", "mobilenetv4", status=1).stderr
    assert not list(Path("cache/darkling/models/mobilenetv4").iterdir())


def test_a_backbone_file_is_recognised_by_its_tensors(hub, squares):
    words = [DARKLING, "train", "--data", squares, "--out", "run", "--overwrite", *SHORT, "--backbone"]
    assert "start from resnet18" in run(*words, seeded_file("resnet18", "mine.safetensors")).stderr
    assert darkling_json("info", "run")[0]["parameters"] > 2e6
    write_safetensors(Path("other.safetensors"), {"conv1.weight": np.ones((1, 1, 1, 1), np.float32)})
    assert "does not know" in run(*words, "other.safetensors", status=1).stderr
    assert "mobilenetv4, resnet18, resnet50" in run(*words, "resnet19", status=1).stderr
    assert "scratch" not in run(*words, "none").stderr


def test_a_written_cfg_names_its_backbone(hub, squares):
    run(DARKLING, "new", "small", "--data", squares, "--out", "net.cfg", "--size", "64x64")
    words = [DARKLING, "train", "net.cfg", "--data", squares, "--out", "run", "--steps", 1, "--overwrite"]
    assert "cannot be had" in run(*words, status=1).stderr
    assert "differs at layer 1" in run(*words, "--backbone", seeded_file("resnet18", "r.safetensors"), status=1).stderr
    run(*words, "--backbone", "none")
    assert "freeze" not in Path("run/model.cfg").read_text()
