"""The Python package."""

import logging
import os
import pickle
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import BUILD, NAMES, ROOT, darkling_json, detector_cfg, resident_megabytes, run, scene


@pytest.fixture
def net(model):
    return darkling.load(model, device="cpu")


def test_detections_are_those_of_the_command(net, model, picture):
    (expected,) = darkling_json("detect", model, picture)
    found = net.detect(picture)
    assert [(one.label, one.score, list(one.box)) for one in found] == [
        (one["class"], pytest.approx(one["score"]), pytest.approx(one["box"])) for one in expected["detections"]
    ]
    assert repr(net) == "<darkling.Model model.cfg: 64x64x3, 2 classes, on cpu>"
    assert repr(found[0]).startswith(f"Detection({found[0].label!r}, score=")
    assert net.names == tuple(NAMES)


def test_arrays_of_any_strides_and_either_order(net, picture):
    bgr = cv2.imread(str(picture))
    rgb = darkling.load_image(picture)
    assert (rgb == bgr[..., ::-1]).all()
    padded = np.zeros((256, 300, 3), np.uint8)
    padded[::2, 10:138] = rgb
    frozen = rgb.copy()
    frozen.flags.writeable = False
    views = [
        bgr[..., ::-1],
        padded[::2, 10:138],
        np.asfortranarray(rgb),
        rgb[::-1].copy()[::-1],
        frozen,
        np.dstack([rgb, rgb[..., 0]]),
    ]
    expected = net.detect(picture)
    assert net.detect_batch(views) == [expected] * len(views)
    assert net.detect_batch(np.stack([bgr, bgr]), bgr=True) == [expected] * 2
    assert net.detect(np.full((64, 64), 128, np.uint8)) == []


def test_results_show_as_pictures(net, picture):
    found = net.detect(cv2.imread(str(picture)), bgr=True)
    shown = cv2.imdecode(np.frombuffer(found._repr_jpeg_(), np.uint8), cv2.IMREAD_COLOR)
    assert shown[32, 28].tolist() == pytest.approx((40, 40, 220), abs=8)
    found.save("drawn.png")
    assert (cv2.imread("drawn.png") == found.draw()).all()
    assert (darkling.load_image("drawn.png") == found.draw(bgr=False)).all()
    assert (found.draw() != cv2.imread(str(picture))).any()


def test_run_evaluate_and_classify(net, model, squares):
    outputs = net.run(np.zeros((3, 3, 64, 64)))
    assert {layer: tensor.shape for layer, tensor in outputs.items()} == {5: (3, 7, 8, 8)}
    scores = net.evaluate(squares)
    assert scores.map50 == darkling_json("eval", model, "--data", squares)[0]["map50"] > 0.9
    assert scores.top1 is None
    assert [one.name for one in scores.classes] == NAMES

    for i in range(20):
        Path(f"colours/{i % 2}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"colours/{i % 2}/{i}.png", scene(12, 12, [(i % 2, i % 3, 0, 9)]))
    classifier = darkling.load(darkling.train("colours", "run", steps=30).folder)
    best = classifier.classify_batch([scene(12, 12, [(kind, 1, 1, 9)]) for kind in (0, 1)], top=1, bgr=True)
    assert [one.label for (one,) in best] == ["0", "1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.detect("none.jpg"), "none.jpg"),
        (lambda net: net.detect(np.zeros((8, 8, 3), complex)), "complex128"),
        (lambda net: net.detect(np.zeros((3, 8, 8), np.uint8)), r"\(3, 8, 8\)"),
        (lambda net: net.detect(np.zeros((0, 8, 3), np.uint8)), "8x0"),
        (lambda net: net.detect("x", fit="squash"), "letterbox"),
        (lambda net: net.classify("none.jpg"), "none.jpg"),
        (lambda net: net.run(np.zeros((2, 2))), "N x 3 x 64 x 64"),
        (lambda _: darkling.load("nowhere"), "nowhere"),
        (lambda _: darkling.load("a.cfg", "a.weights", device="abacus"), "abacus"),
    ],
)
def test_errors_are_darkling_errors(net, call, message):
    with pytest.raises(darkling.Error, match=message):
        call(net)


def test_threads_share_a_model(net):
    pictures = [scene(64, 64, [(i % 2, i, 40 - i, 18)]) for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(net.detect, pictures * 10)) == net.detect_batch(pictures) * 10


def test_other_threads_run_during_a_computation(net):
    """With the interval this long, the main thread goes on only when the worker gives up the GIL."""
    large = np.zeros((2000, 2000, 3), np.uint8)
    turns = []
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=lambda: (net.detect(large, tile=True), turns.append("worker")))
        worker.start()
        turns.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(0.005)
    assert turns == ["main", "worker"]


def test_memory_is_flat(net, picture):
    pixels = darkling.load_image(picture)

    def work(count):
        for _ in range(count):
            assert len(net.detect(pixels)) == 2
        return resident_megabytes()

    warm = work(200)
    assert work(10_000) - warm < 1


def test_training_reports_stops_and_survives_ctrl_c(squares, caplog):
    Path("net.cfg").write_text(detector_cfg("max_batches=12"))
    with caplog.at_level(logging.INFO, "darkling"):
        whole = darkling.train(squares, "whole", cfg="net.cfg")
    assert whole.finished
    assert whole.validation.samples > 0
    assert {record.levelname for record in caplog.records if "training on" in record.message} == {"INFO"}

    assert darkling.train(squares, "run", cfg="net.cfg", on_progress=lambda now: now.step < 3).step == 3
    # A shell starts background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        darkling.train(
            squares,
            "run",
            resume=True,
            on_progress=lambda now: os.kill(os.getpid(), signal.SIGINT) if now.step == 6 else None,
        )
    steps = []
    darkling.train(squares, "run", resume=True, on_progress=lambda now: steps.append(now.step))
    assert steps == list(range(7, 13))
    assert Path("run/final.weights").read_bytes() == Path("whole/final.weights").read_bytes()


def test_the_stubs_describe_the_native_module():
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    stub = (BUILD / "python/darkling/_native.pyi").read_text()
    names = run(
        sys.executable,
        "-c",
        "import darkling._native as n; print(*dir(n), *dir(n.Model), *dir(n.Detection), *dir(n.Evaluation))",
        env=environment,
    )
    assert [name for name in names.stdout.split() if not name.startswith("_") and name not in stub] == []
    # A binding that returns a plain Python object would leave users without its type.
    assert re.findall(r"def (?!__)\w+\(.*-> (?:object|dict|list|tuple)(?: \| None)?:", stub) == []


def test_the_example_runs(squares):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    done = run(sys.executable, ROOT / "examples/train_and_detect.py", squares, squares / "0.png", 150, env=environment)
    assert "step 150: Evaluation(ap=" in done.stdout
    assert cv2.imread("found.jpg").shape == (64, 64, 3)


def test_results_are_sliced_filtered_and_converted(model, picture):
    found = darkling.load(model).detect(picture.read_bytes())
    assert found == darkling.load(model).detect(picture)
    assert found[found.class_ids == 1] == found.filter(classes=1) == [one for one in found if one.class_id == 1]
    assert found[::-1].scores.tolist() == sorted(found.scores)
    assert found[:0].xyxy.shape == (0, 4)
    assert found.filter(classes="red").xyxy[0] == pytest.approx([10, 14, 46, 50], abs=6)
    assert found.filter(classes="red").crops()[0][18, 18].tolist() == [220, 40, 40]
    assert (found.draw(bgr=True) == found.draw()[..., ::-1]).all()
    theirs = found.to_supervision()
    assert (theirs.xyxy == found.xyxy).all()
    assert theirs["class_name"].tolist() == [one.label for one in found]
    assert len(found[:0].to_supervision()) == 0


def test_detections_can_be_sent_to_another_process(net, picture):
    found = net.detect(picture)
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found != found[::-1]
    assert (copy.draw() == found.draw()).all()
    with pytest.raises(darkling.Error, match="is an input"):
        copy.save(picture)


def test_a_warning_is_logged_by_its_level(model, caplog):
    Path("net.cfg").write_text(detector_cfg("lerning_rate=1"))
    darkling.load("net.cfg", model / "final.weights")
    (record,) = [record for record in caplog.records if "lerning_rate" in record.message]
    assert (record.levelname, "warning:" in record.message) == ("WARNING", False)


def test_training_shows_a_bar_when_asked(model, squares, capsys):
    darkling.train(squares, "quiet", cfg=model / "model.cfg", steps=2)
    assert capsys.readouterr().err == ""
    darkling.train(squares, "shown", cfg=model / "model.cfg", steps=2, progress=True)
    assert "#] 2/2" in capsys.readouterr().err
