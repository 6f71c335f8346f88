"""Data sets as tools export them and people move them, and files that must survive."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import DARKLING, NAMES, SIDE, darkling_json, read_video, run, scene, start, wait_for, write_video
from PIL import Image
from pycocotools import mask as coco_mask

SQUARES = [(0, 8, 10, 20), (1, 36, 30, 18)]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text))


def draw(path, shift=0):
    """Returns the name, left, top and side of each square."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    squares = [(kind, left + shift, top, side) for kind, left, top, side in SQUARES]
    cv2.imwrite(str(path), scene(SIDE, SIDE, squares))
    return [(NAMES[kind], *rest) for kind, *rest in squares]


def write_yolo(picture, labels, names=NAMES, shift=0):
    lines = [
        f"{names.index(name)} {(x + side / 2) / SIDE} {(y + side / 2) / SIDE} {side / SIDE} {side / SIDE}\n"
        for name, x, y, side in draw(picture, shift)
    ]
    write(labels, "".join(lines))


def write_coco(path, picture, file_name, shift=0):
    ids = {NAMES[1]: 3, NAMES[0]: 7}
    parent = [{"id": 0, "name": NAMES[0], "supercategory": "none"}]
    categories = parent + [{"id": k, "name": name, "supercategory": NAMES[0]} for name, k in ids.items()]
    labels = [{"image_id": 5, "category_id": ids[n], "bbox": [x, y, s, s]} for n, x, y, s in draw(picture, shift)]
    image = {"id": 5, "file_name": file_name, "width": SIDE, "height": SIDE}
    write(path, {"images": [image], "annotations": labels, "categories": categories})


def roboflow_coco():
    for shift, part in enumerate(("train", "valid")):
        write_coco(f"set/{part}/_annotations.coco.json", f"set/{part}/a.png", "a.png", shift)


def standard_coco():
    for shift, part in enumerate(("train2017", "val2017")):
        write_coco(f"set/annotations/instances_{part}.json", f"set/{part}/a.png", "a.png", shift)
        write(f"set/annotations/captions_{part}.json", {"images": [{"file_name": "a.png"}]})


def cvat_coco():
    write_coco("set/annotations/instances_default.json", "set/images/default/a.png", "C:\\work\\a.png")


def labelme():
    shapes = [
        {"label": n, "shape_type": "rectangle", "points": [[x + s, y + s], [x, y]]} for n, x, y, s in draw("set/a.png")
    ]
    write("set/a.json", {"shapes": shapes})


def label_studio():
    write_yolo("set/images/a.png", "set/labels/a.txt", NAMES[::-1])
    write("set/notes.json", {"categories": [{"id": k, "name": name} for k, name in enumerate(NAMES[::-1])]})


def makesense():
    write_yolo("set/photos/a.png", "set/labels_my-project/a.txt", NAMES[::-1])
    write("set/labels.txt", "\n".join(NAMES[::-1]))


def from_colab():
    write_yolo("set/obj/a.png", "set/obj/a.txt")
    write("set/lists/train.txt", "/content/drive/project/obj/a.png")
    write("set/obj.names", "\n".join(NAMES))
    write("set/obj.data", "train=/content/drive/project/lists/train.txt\nnames=D:\\Project\\OBJ.names")


def fiftyone():
    for shift, part in enumerate(("train", "val")):
        write_yolo(f"set/images/{part}/a.png", f"set/labels/{part}/a.txt", shift=shift)
    write("set/dataset.yaml", f"path: /gone\ntrain: .\\images\\train\nvalidation: images/val\nnames: {NAMES}")


@pytest.mark.parametrize(
    "make", [roboflow_coco, standard_coco, cvat_coco, labelme, label_studio, makesense, from_colab, fiftyone]
)
def test_each_export_scores_fully(model, make):
    make()
    (scores,) = darkling_json("eval", model, "--data", "set")
    assert (scores["map50"], scores["samples"]) == (1, 1)
    assert {one["name"] for one in darkling_json("check", "--data", "set")[0]["classes"]} == set(NAMES)


def test_a_coco_file_is_matched_by_name_and_keeps_its_ids(model):
    cvat_coco()
    file = "set/annotations/instances_default.json"
    for words in (["--data", file], ["--data", "set/images", "--coco", file]):
        assert darkling_json("eval", model, *words, "--results", "found.json")[0]["map50"] == 1
        best = [one for one in json.loads(Path("found.json").read_text()) if one["score"] > 0.5]
        assert {(one["image_id"], one["category_id"], one["bbox"][0] < 20) for one in best} == {
            (5, 7, True),
            (5, 3, False),
        }


IMAGES = '"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "a"}]'


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x.json", f'{{{IMAGES}, "annotations": [{{"image_id": 1, "category_id": 1, "bbox": 3}}]}}', "[0].bbox is"),
        ("x.json", f'{{{IMAGES}, "annotations": [{{"image_id": 1, "bbox": []}}]}}', 'has no "category_id"'),
        ("x.json", f"{{{IMAGES},\n oops", "line 2"),
        ("x.json", "[" * 200_000 + "]" * 200_000, "is not COCO's JSON"),
        ("x.yaml", "train: {a: b}", "x.yaml:1: train"),
        ("x.yaml", 'train: "set\\images"', "backslash"),
        ("x.yaml", "train: .\nkpt_shape: [2, many]", "x.yaml:2: kpt_shape"),
        ("x.yaml", "val: a.list", "nothing to train on"),
        ("x.txt", "a.png 1,2,30,40,0", "boxes"),
        ("x.csv", "filename,xmin\na.png,3", "not like text"),
        ("x.txt", "/content/sub/a.png", "could mean"),
    ],
    ids=lambda value: value[:12],
)
def test_check_names_the_cause(name, text, words):
    write_yolo("set/a.png", "set/a.txt")
    write_yolo("set/sub/a.png", "set/sub/a.txt", shift=1)
    write("set/a.list", "a.png")
    write(f"set/{name}", text)
    assert words in run(DARKLING, "check", "--data", f"set/{name}", status=1).stdout


def test_check_warns_of_what_spoils_a_training():
    for part in ("train", "val"):
        write_yolo(f"set/{part}/a.png", f"set/{part}/a.txt")
    write("set/train/a.txt", "0 .5 .5 .2 .2\n0 .5 .5 .2 .2\n1 .2 .2 .001 .3")
    write("set/train/gone.txt", "0 .5 .5 .2 .2")
    write("set/train/raw.dng", "")
    shutil.copy("set/train/a.png", "set/train/download")
    done = run(DARKLING, "check", "--data", "set")
    for words in ("duplicate", "under a pixel", "gone.txt", "copies of them", "raw.dng", "download"):
        assert words in done.stdout + done.stderr


def test_class_folders_may_have_any_name():
    for shift, part in enumerate(("train", "val")):
        for name in ("train", "two\nlines", os.fsdecode(b"caf\xe9")):
            draw("a.png", shift)
            Path("set", part, name).mkdir(parents=True)
            shutil.move("a.png", Path("set", part, name))
    darkling.train("set", "run", template="classifier", steps=1, size=16)
    assert darkling.load("run").names == ("caf\ufffd", "train", "two lines")
    assert "two lines" in Path("run/report.html").read_text(encoding="utf-8")


def random_labels(kind, random):
    """COCO's annotations on a picture of 64x64."""
    for _ in range(random.integers(0, 4)):
        left, top, width, height = (random.uniform(4, 28, 4)).round(2).tolist()
        label = {"category_id": int(random.integers(1, 3)), "bbox": [left, top, width, height]}
        if kind == "outlines":
            corners = [left, top, left + width, top + height / 3, left + width / 2, top + height]
            label["segmentation"] = [np.round(corners, 2).tolist()]
        if kind == "keypoints":
            label["keypoints"] = [left + 1, top + 2, int(random.integers(1, 3)), 0, 0, 0]
        if kind == "holes":
            pixels = np.zeros((SIDE, SIDE), np.uint8, order="F")
            pixels[int(top) : int(top) + 9, int(left) : int(left) + 9] = random.random((9, 9)) < 0.7
            counts = coco_mask.encode(pixels)
            label["bbox"] = coco_mask.toBbox(counts).tolist()
            label["segmentation"] = {"size": [SIDE, SIDE], "counts": counts["counts"].decode()}
        yield label


def summary_of(folder):
    rows = []
    for file in sorted(Path(folder).glob("*/*.json")):
        coco = json.loads(file.read_text())
        rows.append([file.parent.name, [one["name"] for one in coco["categories"]], len(coco["images"])])
        pictures = {one["id"]: one["file_name"] for one in coco["images"]}
        for one in sorted(coco["annotations"], key=lambda label: pictures[label["image_id"]]):
            shape = one.get("segmentation")
            if shape and isinstance(shape, list):
                shape = coco_mask.merge(coco_mask.frPyObjects(shape, SIDE, SIDE))
            pixels = coco_mask.decode(shape).tobytes() if shape else None
            numbers = np.round([*one["bbox"], *one.get("keypoints", [])], 2).tolist()
            rows.append([pictures[one["image_id"]], one["category_id"], numbers, pixels])
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_a_set_survives_all_three_forms(seed):
    random = np.random.default_rng(seed)
    kind = ("boxes", "outlines", "keypoints", "holes")[seed % 4]
    for part in ("train", "val", "test"):
        images = [{"id": i, "file_name": f"{part} {i}.png", "width": SIDE, "height": SIDE} for i in range(4)]
        for image in images:
            draw(f"0/{part}/{image['file_name']}")
        labels = [label | {"image_id": i} for i in range(4) for label in random_labels(kind, random)]
        categories = [{"id": k + 1, "name": name} for k, name in enumerate(["z <&> \u00e9", 'a: "b"'])]
        write(f"0/{part}/labels.json", {"images": images, "annotations": labels, "categories": categories})
    forms = [*random.permutation(["yolo", "voc", "coco"]), "coco"]
    for step, form in enumerate(forms[:-1]):
        assert darkling.convert(str(step), str(step + 1), format=str(form)).pictures == 12
    run(DARKLING, "convert", "--data", "3", "--out", "4", "--format", "coco")
    assert summary_of("4") == summary_of("0")
    assert "not empty" in run(DARKLING, "convert", "--data", "3", "--out", "4", status=1).stderr


def test_resuming_and_scoring_notice_other_labels(model, squares, held_out):
    shutil.copytree(squares, "set")
    shutil.copytree(model, "run")
    resume = [DARKLING, "train", "--data", "set", "--out", "run", "--resume"]
    write("set/squares.names", "\n".join(NAMES[::-1]))
    assert "other classes" in run(*resume, status=1).stderr
    for file in Path("set").glob("*.txt"):
        file.write_text(str(1 - int(file.read_text()[0])) + file.read_text()[1:])
    assert "matched by name" in run(*resume).stderr
    assert darkling_json("eval", "run", "--data", "set")[0]["samples"] == held_out
    write("set/0.txt", "")
    assert darkling_json("eval", "run", "--data", "set")[0]["samples"] == held_out


def test_a_cfg_and_its_weights_are_refitted_to_a_folder_of_other_classes(model, squares):
    shutil.copytree(squares, "set")
    write("set/squares.names", "\n".join([*NAMES, "blue"]))
    darkling.train("set", "run", cfg=model / "model.cfg", weights=model / "final.weights", steps=1)
    assert len(darkling.load("run").names) == 3


def test_only_earlier_outputs_are_replaced(model, squares, picture):
    write("mine.json", [{"bbox": 1}])
    assert "--overwrite" in run(DARKLING, "eval", model, "--data", squares, "--results", "mine.json", status=1).stderr
    draw("out/two.png")
    original = Path("out/two.png").read_bytes()
    draw("photo.jpg")
    for _ in range(2):
        run(DARKLING, "detect", model, picture, "photo.jpg", write_video(Path("clip.mp4"), 3), "--out", "out")
    assert sorted(os.listdir("out")) == ["clip.mp4", "photo.jpg", "two-2.png", "two.png"]
    assert Path("out/two.png").read_bytes() == original
    assert cv2.imread("out/two-2.png").shape == (128, 128, 3)


def test_a_video_survives_a_failed_write_and_a_closed_pipe(model):
    words = [DARKLING, "detect", model, write_video(Path("clip.mp4"), 3000), "--out", "out", "--json"]
    with start(*words) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() != 0
    earlier = Path("out/clip.mp4").read_bytes()
    assert 0 < len(read_video("out/clip.mp4")) < 3000
    assert run("sh", "-c", 'trap "" XFSZ; ulimit -f 4; exec "$@"', "sh", *words, status=1)
    assert (os.listdir("out"), Path("out/clip.mp4").read_bytes()) == (["clip.mp4"], earlier)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGPIPE])
def test_training_saves_when_its_terminal_goes(model, squares, number):
    words = [DARKLING, "train", model / "model.cfg", "--data", squares, "--out", "run", "--steps", 10**6]
    with start(*words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        wait_for(lambda: process.stderr.readline().startswith("step"))
        time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert Path("run/last.weights").exists()


@pytest.mark.parametrize("bits", [12, 14, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.ppm"])
def test_deep_pictures_keep_their_brightness(name, bits):
    pixels = scene(SIDE, 40, SQUARES)
    cv2.imwrite(name, pixels.astype(np.uint16) << (bits - 8))
    assert np.array_equal(darkling.load_image(name), pixels[..., ::-1])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(picture, progressive):
    Image.open(picture).save("a.jpg", progressive=progressive)
    whole = Path("a.jpg").read_bytes()
    Path("b.jpg").write_bytes(whole[:-2])
    assert np.array_equal(darkling.load_image("b.jpg"), darkling.load_image("a.jpg"))
    Path("b.jpg").write_bytes(whole[: whole.rindex(b"\xff\xda")] if progressive else whole[:-40])
    with pytest.raises(darkling.Error, match="damaged"):
        darkling.load_image("b.jpg")


def test_pil_pictures_are_upright_and_in_rgb(model, picture):
    net = darkling.load(model)
    plain = Image.open(picture)
    turned = plain.transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x112] = 6
    turned.save("turned.png", exif=turned.getexif())
    for other in (plain.quantize(), plain.convert("CMYK"), Image.open("turned.png")):
        assert net.detect(other) == net.detect(picture)


def test_wrong_words_are_named(model, picture):
    assert "--dat" in run(DARKLING, "check", "a", "b", "--dat", "c", status=2).stderr
    assert "trian" in run(DARKLING, "trian", status=2).stderr
    with pytest.raises(darkling.Error, match="size is '128'"):
        darkling.load(model, size="128")
    with pytest.raises(darkling.Error, match="threshold is 'low'"):
        darkling.load(model).detect(picture, threshold="low")


def test_the_memory_estimate_is_near_the_peak(squares):
    run(DARKLING, "new", "yolov4-tiny", "--data", squares, "--size", 1024, "--out", "net.cfg")
    (info,) = darkling_json("info", "net.cfg", "--device", "cpu")
    (bench,) = darkling_json("bench", "net.cfg", "--device", "cpu", "--seconds", 0)
    assert info["inference_memory_mb"] == pytest.approx(bench["peak_memory_mb"], rel=0.25)
