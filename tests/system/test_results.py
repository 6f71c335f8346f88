"""What is handed over: tables, single copies, comparisons; and help for those who mistype."""

import csv
import json
import pickle
import re
import shutil
from pathlib import Path

import cv2
import darkling
import numpy as np
import onnxruntime
import pytest
from harness import (
    DARKLING,
    NAMES,
    SIDE,
    anchor_free_cfg,
    darkling_json,
    read_video,
    run,
    scene,
    write_squares,
    write_video,
)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_the_table_has_the_measures_of_the_json_and_names_stay_text(model, picture):
    Path("odd.names").write_text('=1+1\n-"a,b"\n')
    words = ["detect", model, shutil.copy(picture, "@two.png"), "--names", "odd.names", "--csv", "found.csv"]
    run(DARKLING, *words)
    found = darkling_json(*words)[0]["detections"]
    rows = rows_of("found.csv")
    assert [(row["source"], row["class"]) for row in rows] == [("'@two.png", "'" + one["class"]) for one in found]
    for row, one in zip(rows, found, strict=True):
        measures = [float(row[key]) for key in ("left", "top", "width", "height", "area", "centre_x", "centre_y")]
        assert measures == pytest.approx([*one["box"], one["area"], *one["centre"]], abs=0.06)
    net = darkling.load(model, names="odd.names")
    net.write_csv([net.detect("@two.png")], "python.csv")
    assert rows_of("python.csv") == rows


def test_a_table_replaces_no_other_file_and_never_passes_for_labels(model, picture):
    Path("mine.csv").write_text("a,b\n")
    assert "--overwrite" in run(DARKLING, "detect", model, picture, "--csv", "mine.csv", status=1).stderr
    Path("bare").mkdir()
    run(DARKLING, "detect", model, shutil.copy(picture, "bare"), "--csv", "bare/found.csv")
    assert "no label file" in run(DARKLING, "check", "--data", "bare", status=1).stdout


def test_events_say_who_crossed_when_and_which_way(model):
    words = ["--line", "64,0,64,128", "--zone", "35,0,60,128", "--events", "events.csv", "--out", "drawn.mp4"]
    assert len(run(DARKLING, "detect", model, write_video("in.mp4"), *words).stdout.splitlines()) == 4
    rows = sorted(rows_of("events.csv"), key=lambda row: (row["place"], row["direction"]))
    assert [(row["event"], row["place"], row["direction"], row["track_id"], row["class"]) for row in rows] == [
        ("crossing", "line 1", "forward", "1", "red"),
        ("entry", "zone 1", "in", "1", "red"),
        ("exit", "zone 1", "out", "1", "red"),
    ]
    # The square's centre is at 26 + 2 * frame.
    assert [int(row["frame"]) for row in rows] == pytest.approx([19, 5, 17], abs=3)
    assert [float(row["seconds"]) for row in rows] == pytest.approx([int(row["frame"]) / 20 for row in rows])
    assert len(read_video("drawn.mp4")) == 40
    places = {"lines": [(64, 0, 64, 128)], "zones": [(35, 0, 60, 128)]}
    frames = list(darkling.load(model).detect_video("in.mp4", events="python.csv", **places))
    assert rows_of("python.csv") == rows_of("events.csv")
    assert sorted(one.direction for frame in frames for one in frame.events) == ["forward", "in", "out"]
    last = frames[-1].detections
    assert (pickle.loads(pickle.dumps(last)).draw() == last.draw()).all()
    assert (last.draw(hide="trails") != last.draw()).any()


def test_one_copy_can_be_named(model, picture, squares):
    for _ in range(2):
        run(DARKLING, "detect", model, picture, "--out", "result.png", "--hide", "labels")
    assert (darkling.load_image("result.png") == darkling.load(model).detect(picture).draw(hide="labels")).all()
    assert "several" in run(DARKLING, "detect", model, squares, "--out", "result.jpg", status=1).stderr
    assert ".jpg" in run(DARKLING, "detect", model, picture, "--out", "result.mp4", status=1).stderr
    before = picture.read_bytes()
    run(DARKLING, "detect", model, picture, "--out", picture, "--overwrite", status=1)
    assert picture.read_bytes() == before


def test_a_drawing_keeps_the_order_of_its_channels(model, picture):
    net = darkling.load(model)
    found = net.detect(cv2.imread(str(picture)), bgr=True)
    assert (found.draw()[..., ::-1] == net.detect(picture).draw()).all()
    found.save("saved.png")
    assert (cv2.imread("saved.png") == found.draw()).all()


def test_labels_of_some_classes_have_only_those(model, picture):
    run(DARKLING, "detect", model, picture, "--classes", 1, "--labels", "set", "--format", "coco")
    labels = json.loads(next(Path("set").rglob("*.json")).read_text())
    assert ([one["name"] for one in labels["categories"]], len(labels["annotations"])) == (NAMES[1:], 1)


def test_an_object_between_two_classes_is_reported_once():
    for file in write_squares(Path("alike")).glob("*.txt"):
        file.write_text(str(int(file.stem) // 2 % 2) + file.read_text()[1:])
    Path("net.cfg").write_text(anchor_free_cfg())
    run(DARKLING, "train", "net.cfg", "--data", "alike", "--out", "run", "--device", "cpu")
    net, pixels = darkling.load("run"), scene(SIDE, SIDE, [(0, 20, 20, 18)])

    def classes_at(threshold, **options):
        found = net.detect(pixels, bgr=True, threshold=threshold, **options)
        return [one.class_id for one in found if one.score > 0.05 and np.allclose(one.box, (20, 20, 18, 18), atol=3)]

    best, second = classes_at(0)
    assert (classes_at(0.05), classes_at(0.05, classes=second)) == ([best], [])
    expected = net.detect(pixels, bgr=True, threshold=0.05)
    for nms in None, 0.45:
        net.export("net.onnx", nms=nms, threshold=0.05)
        assert darkling.load("net.onnx").detect(pixels, bgr=True).scores == pytest.approx(expected.scores, abs=1e-4)
    batch = np.stack([pixels[..., ::-1].transpose(2, 0, 1) / np.float32(255)] * 2)
    session = onnxruntime.InferenceSession("net.onnx")
    assert len(session.run(None, {"images": batch})[0]) == 2 * len(expected)
    assert len(session.run(None, {"images": np.full_like(batch, 0.5)})[0]) == 0


def test_models_are_compared_on_pictures_that_none_has_learnt(model, squares, held_out):
    other = write_squares(Path("other"), 30, seed=5)
    run(DARKLING, "train", model, "--data", other, "--out", "tuned", "--steps", 2)
    data = ["--data", squares, "--data", other]
    alone = [darkling_json("eval", one, *data)[0]["samples"] for one in (model, "tuned")]
    assert alone[0] == held_out + 30 > alone[1]
    assert [one["samples"] for one in darkling_json("eval", model, "tuned", *data)] == [alone[1]] * 2
    table = run(DARKLING, "eval", model, "tuned", *data).stdout
    assert re.search(r"samples +run +tuned\n(.*\n)*AP50 +0\.\d+ +0\.\d+\n", table.replace("1.000", "0.999"))
    assert darkling.compare([darkling.load(model), darkling.load("tuned")], [squares, other])[0].samples == alone[1]
    assert "<h1>tuned</h1>" in Path("tuned/report.html").read_text()


def test_a_run_finds_its_data_again_after_a_move(model):
    run(DARKLING, "train", model, "--data", write_squares(Path("a/data"), 20), "--out", "a/run", "--steps", 2)
    Path("a").rename("b")
    assert darkling_json("train", "--out", "b/run", "--resume", "--steps", 3)[0]["step"] == 3
    Path("b/run").rename("run")
    assert darkling.train(out="run", resume=True, steps=4).step == 4
    shutil.rmtree("b")
    assert "--data" in run(DARKLING, "train", "run", "--resume", status=1).stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("predict a b", "did you mean detect?"),
        ("val a", "did you mean eval?"),
        ("trian", "did you mean train?"),
        ("detect a b --conf 0.5", "did you mean --threshold?"),
        ("detect a b conf=0.5", "did you mean --threshold?"),
        ("detect a b --treshold=0.5", "did you mean --threshold?"),
        ("detect a --source b", "without a name"),
        ("detect a b --nms high", "found high, but expected a number from 0 to 1"),
        ("detect a b --events e.csv", "--line"),
    ],
)
def test_a_mistake_gets_advice(words, advice):
    assert advice in run(DARKLING, *words.split(), status=2).stderr


def test_help_lists_every_command_and_has_none_of_the_parsers_text():
    commands = re.search(r'words="(.*)--help', run(DARKLING, "completion", "bash").stdout)[1].split()
    overview = run(DARKLING, "--help").stdout
    for command in commands:
        assert f"\n  {command} " in overview
        text = run(DARKLING, command, "--help").stdout
        assert "  --help " in text
        assert not re.search(r"\b(TEXT|U?INT|FLOAT|OPTIONS|REQUIRED|POSITIVE|Needs:|Excludes:)", text), text
        assert all(len(line) <= 80 for line in text.splitlines() if not line.startswith("  darkling")), text
