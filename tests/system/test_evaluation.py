"""What `eval` reports, and fine-tuning from the fronts."""

import math
import shutil
from pathlib import Path

import darkling
import pytest
from harness import DARKLING, NAMES, darkling_json, run, write_squares


def test_eval_names_its_weights_and_recommends_a_threshold(anchor_free_model, squares, held_out):
    lines = run(DARKLING, "eval", anchor_free_model, "--data", squares).stdout.splitlines()
    assert lines[0].startswith(f"{anchor_free_model / 'best.weights'} on {held_out} samples: AP 0.")
    assert lines[2].split()[:4] == ["class", "boxes", "AP", "AP50"]
    assert sum("too few pictures" in line for line in lines) == 1

    squares = write_squares(Path("more"), seed=1)
    (result,) = darkling_json("eval", anchor_free_model / "final.weights", "--data", squares, "--threshold", 0.999)
    assert (result["weights"], result["recall"]) == (str(anchor_free_model / "final.weights"), 0)
    assert result["recommended"]["f1"] == max(point["f1"] for point in result["thresholds"]) > 0.9
    scores = darkling.load(anchor_free_model / "final.weights").evaluate(squares, threshold=0.999)
    assert {key: getattr(scores.recommended, key) for key in ("threshold", "precision", "recall", "f1")} == result[
        "recommended"
    ]
    assert [scores.uncertainty.low, scores.uncertainty.high] == result["ap50_interval"]
    assert scores.metrics == {key: result[key] for key in ("ap", "ap50", "ap75", "map50")}
    assert (scores.at_threshold.recall, scores.weights.name) == (0, "final.weights")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("", ""),
        ("data.yaml", "train: train\nval: val\ntest: test\n"),
        ("a.data", "train=train\nvalid=val\ntest=test\n"),
    ],
)
def test_each_split_is_scored_on_its_own_pictures(model, name, text):
    Path("data").mkdir()
    counts = {"train": 4, "val": 3, "test": 2}
    for split, count in counts.items():
        write_squares(Path("data", split), count, seed=count)
    if name:
        Path("data", name).write_text(text)
    for split, count in counts.items():
        assert darkling_json("eval", model, "--data", "data", "--split", split)[0]["samples"] == count
    assert darkling.load(model).evaluate("data", split="test").samples == 2
    shutil.rmtree("data/test")
    assert "test" in run(DARKLING, "eval", model, "--data", "data", "--split", "test", status=1).stderr


def test_one_command_adds_a_class_to_a_run(anchor_free_model, squares, held_out):
    Path("more.names").write_text("\n".join([*NAMES, "blue"]))
    words = ["--data", squares, "--names", "more.names", "--out", "tuned", "--epochs", 5, "--batch", 16, "--lr", 0.0005]
    (result,) = darkling_json("train", anchor_free_model, *words)
    assert result["step"] == math.ceil(5 * (80 - held_out) / 16)
    scratch = darkling.train(squares, "scratch", cfg=anchor_free_model / "model.cfg", epochs=5, batch=16, lr=0.0005)
    assert result["validation"]["ap50"] > scratch.validation.ap50 + 0.5
    assert darkling.load("tuned").names == (*NAMES, "blue")
    again = darkling.train(
        squares, "again", weights=anchor_free_model, names="more.names", epochs=5, batch=16, lr=0.0005
    )
    assert (again.folder / "final.weights").read_bytes() == Path("tuned/final.weights").read_bytes()
