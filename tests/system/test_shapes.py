"""Masks, rotated boxes and keypoints, from labels to exports."""

import json
import pickle
import shutil
from pathlib import Path

import cv2
import darkling
import numpy as np
import onnx
import onnxruntime
import pytest
import shapely
from harness import BUILD, COLOURS, DARKLING, NAMES, SIDE, cfg_text, convolution, darkling_json, run
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
HEADS = {
    "masks": ("[masks] prototypes=1", 10),
    "rotated": ("[rotated] turn=1", 4),
    "keypoints": ("[keypoints] keypoints=2 sigmas=0.15", 6),
}


def bar(random, centre):
    """Its corners, and its two ends."""
    angle = random.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)]) * random.uniform(10, 14)
    aside = np.array([-along[1], along[0]]) * 0.45
    corners = centre + np.array([-along - aside, along - aside, along + aside, aside - along])
    return corners.round(2), (centre + 0.7 * np.array([along, -along])).round(2)


def write_bars(folder, count, random, awkward):
    folder.mkdir(parents=True)
    images, labels = [], []
    for i in range(count):
        picture = np.full((SIDE, SIDE, 3), 128, np.uint8)
        for kind, centre in enumerate(random.permutation([(18, 18), (46, 46)]) + random.uniform(-2, 2, (2, 2))):
            corners, ends = bar(random, centre)
            cv2.fillPoly(picture, [np.round(16 * corners - 8).astype(np.int32)], COLOURS[kind], shift=4)
            cv2.circle(picture, ends[0].astype(int).tolist(), 3, (255, 255, 255), -1)
            low, high = corners.min(axis=0), corners.max(axis=0)
            label = {"id": len(labels) + 1, "image_id": i, "category_id": 2 * kind + 1, "iscrowd": 0, "area": 400}
            label |= {"bbox": [*low, *(high - low)], "segmentation": [corners.ravel().tolist()], "num_keypoints": 2}
            label["keypoints"] = [*ends[0], 2, *ends[1], 1]
            if awkward and len(labels) % 7 == 3:
                pixels = coco_mask.frPyObjects(label["segmentation"], SIDE, SIDE)[0]
                label |= {"iscrowd": i % 2, "segmentation": pixels | {"counts": pixels["counts"].decode()}}
            if awkward and len(labels) % 9 == 4:
                label |= {"keypoints": label["keypoints"][: 3 * (i % 2)] + [0] * (6 - 3 * (i % 2))}
                label["num_keypoints"] = i % 2
            labels.append(label)
        cv2.imwrite(str(folder / f"{i}.png"), picture)
        images.append({"id": i, "file_name": f"{i}.png", "width": SIDE, "height": SIDE})
    categories = [{"id": 2 * k + 1, "name": name, "keypoints": ["head", "tail"]} for k, name in enumerate(NAMES)]
    coco = {"info": {}, "images": images, "annotations": labels, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(coco))


@pytest.fixture(scope="module")
def bars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    write_bars(folder / "train", 150, np.random.default_rng(0), awkward=False)
    write_bars(folder / "val", 30, np.random.default_rng(1), awkward=True)
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory, bars):
    """Trains each task's model when it is first asked for."""
    home = tmp_path_factory.mktemp("shapes")

    def model_for(task):
        head, extras = HEADS[task]
        cfg = cfg_text(
            f"[net] width={SIDE} height={SIDE} channels=3 batch=8 adamw=1 learning_rate=0.01 max_batches=600 "
            f"policy=sgdr clip_norm=10 {convolution(16, 2)} {convolution(4, 1)} [route] layers=0 {convolution(16, 2)} "
            f"{convolution(32, 2)} {convolution(32, 1) * 2} [convolutional] filters={6 + extras} activation=linear "
            f"{head} layers=7 classes=2 zoom=1.1"
        )
        if not (home / task).exists():
            (home / f"{task}.cfg").write_text(cfg)
            darkling.train(bars, home / task, cfg=home / f"{task}.cfg", device="cpu")
        return home / task

    return model_for


@pytest.mark.parametrize(("task", "kind"), [("masks", "segm"), ("keypoints", "keypoints")])
def test_eval_agrees_with_pycocotools(models, bars, task, kind):
    (own,) = darkling_json("eval", models(task), "--data", bars, "--results", "found.json")
    truth = COCO(bars / "val/labels.json")
    judge = COCOeval(truth, truth.loadRes("found.json"), kind)
    judge.params.kpt_oks_sigmas = np.full(2, 0.15)
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    assert 0.4 < own["ap"] < 0.999
    assert [own["ap"], own["ap50"], own["ap75"]] == pytest.approx(judge.stats[:3], abs=0.001)


def test_rotated_overlap_agrees_with_shapely():
    random = np.random.default_rng(0)

    def rectangle():
        width, height = np.exp(random.uniform(0, 4, 2)) if random.random() < 0.7 else (10, 10)
        angle = random.uniform(-360, 360) if random.random() < 0.7 else 45 * random.integers(-4, 5)
        shape = shapely.affinity.rotate(shapely.box(-width, -height, width, height), angle)
        corners = np.array(shape.exterior.coords[:4]) + 500 + random.integers(0, 3, 2) * 10
        return corners[:: random.choice([1, -1])].astype(np.float32)

    pairs = [(rectangle(), rectangle()) for _ in range(3000)]
    pairs += [(first, np.roll(first, 1, axis=0)) for first, _ in pairs[:100]]
    text = "\n".join(" ".join(map(repr, np.ravel(pair).tolist())) for pair in pairs)
    own = np.array(run(BUILD / "bin/darkling_overlap", input=text).stdout.split(), float)
    first, second = (shapely.polygons(np.array(side, float)) for side in zip(*pairs, strict=True))
    common = shapely.area(shapely.intersection(first, second))
    assert own == pytest.approx(common / (shapely.area(first) + shapely.area(second) - common), abs=1e-6)
    assert 0 < np.mean(own == 0) < 0.5


def numbers_of(found):
    return np.ravel(found.corners or found.keypoints or found.box)


@pytest.mark.parametrize("task", HEADS)
def test_every_front_device_and_precision_gives_the_shape(models, bars, task):
    picture = cv2.resize(cv2.imread(str(bars / "val/0.png")), (192, 128))
    cv2.imwrite("a.png", picture)
    net = darkling.load(models(task), device="cpu")
    found = net.detect("a.png")
    assert (net.task, sorted(one.label for one in found)) == (task, sorted(NAMES))
    assert pickle.loads(pickle.dumps(found)) == found
    assert net.evaluate(bars).ap50 > 0.8
    (answer,) = darkling_json("detect", models(task), "a.png", "--track", "--device", "cpu")
    darkling_json("detect", models(task), "a.png", "--out", "drawn", "--device", "cpu")
    assert np.array_equal(darkling.load_image("drawn/a.png")[-20:], found.draw()[-20:])
    for one, other in zip(found, answer["detections"], strict=True):
        assert other["track_id"] > 0
        if task == "masks":
            assert other["mask"] == one.mask.coco()
            assert np.array_equal(coco_mask.decode(other["mask"]), one.mask.array())
            assert shapely.Polygon(other["outline"]).area == pytest.approx(one.mask.area, rel=0.05)
            is_drawn = (picture != 128).any(axis=2)[one.mask.array()]
            assert is_drawn.mean() > 0.9
        else:
            assert np.ravel(other["corners" if task == "rotated" else task]) == pytest.approx(numbers_of(one), abs=1e-3)

    on_gpu = darkling.load(models(task), device="opencl").detect("a.png")
    assert numbers_of(on_gpu[0]) == pytest.approx(numbers_of(found[0]), abs=0.01)
    result = darkling.quantize(models(task), data=bars, out="int8")
    assert result.int8_layers
    assert result.after.evaluation.ap50 == pytest.approx(result.before.evaluation.ap50, abs=0.05)

    cv2.imwrite("wide.png", np.hstack([cv2.imread(str(bars / f"val/{i}.png")) for i in range(3)]))
    last = max(net.detect("wide.png", tile=True, threshold=0.5), key=lambda one: one.box.left)
    xs = np.nonzero(last.mask.array())[1] if task == "masks" else np.array(last.corners or last.keypoints)[:, 0]
    assert xs.min() > 2 * SIDE


@pytest.mark.parametrize("task", HEADS)
def test_onnx_gives_the_same_shapes(models, bars, task):
    def outputs_of(**options):
        net.export("net.onnx", **options)
        onnx.checker.check_model("net.onnx", full_check=True)
        session = onnxruntime.InferenceSession("net.onnx")
        return dict(zip([one.name for one in session.get_outputs()], session.run(None, {"images": batch}), strict=True))

    net = darkling.load(models(task))
    batch = np.stack([darkling.load_image(bars / f"val/{i}.png").transpose(2, 0, 1) for i in (1, 0)]) / np.float32(255)
    raw = outputs_of(raw=True)
    for layer, tensor in net.run(batch).items():
        assert raw[f"layer_{layer}"] == pytest.approx(tensor, abs=1e-3)

    best = net.detect(bars / "val/0.png")[0]
    plain = outputs_of()
    cell = plain["scores"][1, :, best.class_id].argmax()
    if task == "rotated":
        assert shapely.hausdorff_distance(*shapely.multipoints([plain["corners"][1, cell], best.corners])) < 0.01
        with pytest.raises(darkling.Error, match="without NMS"):
            outputs_of(nms=0.45)
        return
    kept = outputs_of(nms=0.45)
    row = np.argmax(kept["detections"][:, 0] + kept["detections"][:, 2])
    if task == "keypoints":
        for points in (plain["keypoints"][1, cell], kept["keypoints"][row]):
            assert points.ravel() == pytest.approx(numbers_of(best), abs=0.01)
        return
    assert plain["mask_weights"].shape == (2, 64, 10)
    assert plain["prototypes"] == pytest.approx(raw["layer_1"])
    left, top, right, bottom = kept["detections"][row, 3:]
    ys, xs = np.indices((SIDE, SIDE)) + 0.5
    inside = (xs >= left) & (xs < right) & (ys >= top) & (ys < bottom)
    assert np.array_equal(inside & (cv2.resize(kept["masks"][row], (SIDE, SIDE)) > 0), best.mask.array())


@pytest.mark.parametrize("task", HEADS)
def test_an_export_is_a_model_with_the_same_shapes_and_scores(models, bars, task):
    net = darkling.load(models(task))
    expected = net.detect(bars / "val/0.png")
    for nms in [None] if task == "rotated" else [None, 0.45]:
        net.export("net.onnx", nms=nms)
        again = darkling.load("net.onnx")
        found = again.detect(bars / "val/0.png")
        assert again.task == task
        assert len(found) == len(expected) > 0
        for one, other in zip(found, expected, strict=True):
            assert (one.label, one.score) == (other.label, pytest.approx(other.score, abs=1e-4))
            if task == "masks":
                assert (one.mask.array() != other.mask.array()).sum() <= 1
            else:
                assert numbers_of(one) == pytest.approx(numbers_of(other), abs=0.01)
        if nms is None:
            assert again.evaluate(bars).metrics == pytest.approx(net.evaluate(bars).metrics, abs=1e-3)


@pytest.mark.parametrize("task", HEADS)
def test_resuming_is_exact_and_fine_tuning_refits_the_classes(models, bars, task):
    cfg = models(task) / "model.cfg"
    darkling.train(bars, "whole", cfg=cfg, steps=8, threads=1)
    darkling.train(bars, "broken", cfg=cfg, steps=3, threads=3)
    darkling.train(bars, "broken", steps=8, resume=True)
    assert Path("whole/final.weights").read_bytes() == Path("broken/final.weights").read_bytes()

    shutil.copytree(bars, "more")
    coco = json.loads(Path("more/train/labels.json").read_text())
    coco["categories"].insert(0, {"id": 0, "name": "new"})
    Path("more/train/labels.json").write_text(json.dumps(coco))
    assert darkling.train("more", "tuned", weights=models(task), steps=2, lr=1e-5).validation.ap50 > 0.7


TRIANGLE = "0 .2 .2 .8 .3 .5 .7"
RECTANGLE = "0 .5 .1 .9 .5 .5 .9 .1 .5"


@pytest.mark.parametrize(
    ("lines", "more", "section", "words"),
    [
        ([TRIANGLE, RECTANGLE], [], "[masks]", "the task is masks"),
        ([RECTANGLE], [], "[rotated]", "rectangles"),
        ([TRIANGLE, "0 .5 .5 .2 .2"], [], "[boxes]", "only 1 of the 2"),
        (["0 .5 .5 .4 .4 .4 .4 2 0 0 0"], [], "[keypoints]", "2 keypoints"),
        ([TRIANGLE], ["--task", "rotated"], "[rotated]", ""),
        ([TRIANGLE], ["--task", "boxes"], "[boxes]", ""),
        (["0 .5 .5 .2 .2"], ["--task", "masks"], None, "has no outlines"),
        ([TRIANGLE, "0 .1 .2 .3 .4 .5 .6 .7"], [], None, "a.txt:2"),
    ],
)
def test_the_labels_choose_the_task(lines, more, section, words):
    Path("set").mkdir()
    cv2.imwrite("set/a.png", np.zeros((SIDE, SIDE, 3), np.uint8))
    Path("set/a.txt").write_text("\n".join(lines))
    done = run(DARKLING, "new", "small", "--data", "set", "--out", "net.cfg", *more, status=0 if section else 1)
    assert words in done.stderr
    assert not section or section in Path("net.cfg").read_text()
