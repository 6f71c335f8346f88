"""What `darkling label` opens, and what it leaves on disk."""

import json
import resource
import shutil
import signal
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import DARKLING, NAMES, darkling_json, run, scene, wait_for, write_squares
from label_client import Server, bare_squares, labelling, numbers_in

BOX = {"class": 0, "box": [0.25, 0.25, 0.5, 0.25]}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def samples_in(folder):
    (report,) = darkling_json("check", "--data", folder)
    return report["training_samples"] + report["validation_samples"]


def test_only_confirmed_pictures_are_data_however_few_the_others_are():
    bare_squares("set", 9)
    with labelling("set") as server:
        server.call("class", {"name": "a"})
        for number in range(7):
            assert server.save(f"{number}.png", [BOX] if number else []) == 200
        server.save("7.png", [BOX], confirmed=False)
        assert server.call("status")["states"] == "cccccccdu"
        assert samples_in("set") == 7
        server.save("1.png", [BOX], confirmed=False)
        assert samples_in("set") == 6
    with labelling("set") as again:
        assert (again.call("status")["states"], again.labels("1.png")["shapes"]) == ("cdcccccdu", [BOX])


def test_a_yolo_set_keeps_its_layout_and_its_comments(picture):
    for name in "train/a.png", "train/b.png", "train/b.jpg", "val/c.png":
        Path("set/images", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, Path("set/images", name))
    Path("set/labels/train").mkdir(parents=True)
    Path("set/labels/train/a.txt").write_bytes(b"\xef\xbb\xbf0 0.5 0.5 0.2 0.2\r\n")
    Path("set/data.yaml").write_text("# Mine.\nnames:\n- old\nnc: 1\ntrain: images/train  # Here.\nval: images/val\n")
    with labelling("set") as server:
        assert server.labels("images/train/a.png")["shapes"][0]["box"] == pytest.approx([0.4, 0.4, 0.2, 0.2])
        server.call("class", {"id": 0, "name": "new: #1"})
        server.call("class", {"name": "żółw"})
        assert server.ask("class", {"name": "ŻÓŁW"})[0] == 400
        for name in "train/b.png", "train/b.jpg", "val/c.png":
            assert server.save(f"images/{name}", [BOX | {"class": 1}]) == 200
    assert (
        numbers_in("set/labels/val/c.txt") == numbers_in("set/labels/train/b.jpg.txt") == [[1, 0.5, 0.375, 0.5, 0.25]]
    )
    assert "# Mine.\nnc: 2\ntrain: images/train  # Here.\n" in Path("set/data.yaml").read_text()
    classes = darkling_json("check", "--data", "set")[0]["classes"]
    assert [(one["name"], one["training"]) for one in classes] == [("new: #1", 1), ("żółw", 2)]


def test_another_form_is_copied_once_and_never_rewritten(squares):
    run(DARKLING, "convert", "--data", squares, "--out", "voc", "--format", "voc")
    shutil.rmtree("voc/ImageSets")
    Path("voc/Annotations/0.xml").unlink()
    before = files_in("voc")
    for _ in range(2):
        with labelling("voc", "--no-learning") as server:
            assert server.folder.name == "voc-labelled"
            assert server.call("status")["states"].count("c") == 79
            server.save("images/train/1.png", [BOX])
    assert files_in("voc") == before
    assert samples_in("voc-labelled") == 79


def test_a_models_labels_are_drafts(model):
    bare_squares("bare", 6)
    run(DARKLING, "detect", model, "bare", "--labels", "set")
    with labelling("set") as server:
        assert server.call("status")["states"] == "dddddd"
        server.save("images/train/0.png", server.labels("images/train/0.png")["shapes"])
        assert server.call("status")["states"] == "cddddd"
        assert len(server.labels("images/train/1.png")["shapes"]) == 1
    assert samples_in("set") == 1


def test_a_video_gives_the_frames_that_differ_once():
    Path("set").mkdir()
    writer = cv2.VideoWriter("set/clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 20, (128, 128))
    for left in np.repeat([10, 50, 10, 90], 30):
        writer.write(scene(128, 128, [(0, left, 40, 30)]))
    writer.release()
    for _ in range(2):
        with labelling("set") as server:
            assert list(server.ids) == [f"clip.mp4-frames/clip-{number:06}.jpg" for number in (0, 30, 90)]


def test_whole_pictures_get_classes_and_folders_of_them_are_copied():
    for name, label in bare_squares("bare", 14).items():
        Path("sorted", NAMES[label["class"]]).mkdir(parents=True, exist_ok=True)
        shutil.copy(f"bare/{name}", Path("sorted", NAMES[label["class"]]))
    with labelling("sorted", "--task", "classes", "--backbone", "none") as server:
        assert server.labels("train/0.png")["shapes"] == [{"class": 1}]
        assert server.save("train/0.png", []) == 400
        server.save("train/1.png", [{"class": 0}], confirmed=False)
        wait_for(lambda: server.call("status")["progress"] is not None)
    assert samples_in("sorted-labelled") == 13
    run(DARKLING, "train", "--data", "sorted-labelled", "--out", "run", "--template", "classifier", "--steps", 1)
    assert darkling.load("run").task == "classes"


def test_an_outline_on_the_pictures_edge_is_not_read_as_keypoints():
    bare_squares("set", 1)
    points = [[0.2, 0.2], [0.5, 0.1], [0.8, 0.2], [1, 0.5], [0.5, 1]]
    with labelling("set", "--task", "masks") as server:
        server.call("class", {"name": "a"})
        server.save("0.png", [{"class": 0, "points": points}])
        assert server.labels("0.png")["shapes"][0]["points"] == [pytest.approx(one, abs=1e-6) for one in points]


def test_nothing_is_replaced_that_the_page_has_not_seen():
    write_squares(Path("set"), 3)
    Path("set/1.txt").write_text("0 0.5 0.5 0.2 0.2\nmy note\n")
    with labelling("set") as server:
        stale = server.labels("0.png")
        Path("set/0.txt").write_text("")
        assert server.ask(f"labels?id={server.ids['0.png']}", stale)[0] == 409
        assert "1.txt:2" in server.labels("1.png")["fault"]
        assert server.save("1.png", []) == 409
        assert server.save("2.png", [BOX | {"class": 5}]) == 400
        assert "already" in run(DARKLING, "label", "set", status=1).stderr
    assert "my note" in Path("set/1.txt").read_text()


def test_a_full_disk_leaves_the_labels_as_they_were():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    write_squares(Path("set"), 2)
    before = Path("set/0.txt").read_text()
    with labelling("set", preexec_fn=limit_files) as server:
        assert server.save("0.png", [BOX] * 100) == 500
        assert Path("set/0.txt").read_text() == before
        assert server.save("0.png", [BOX]) == 200


def test_it_keeps_to_its_folder_and_its_page(picture):
    bare_squares("set", 2)
    Path("set/linked.png").symlink_to(picture)
    with darkling.LabelServer("set", port=0) as running:
        server = Server(running.url)
        assert list(server.ids) == ["0.png", "1.png"]
        assert server.ask("picture?id=../two.png")[0] == 404
        assert server.ask("status", headers={"X-API-Key": "guess"})[0] == 401
        for headers in {"Origin": "http://other.example"}, {"Host": "other.example"}:
            assert server.ask("class", {"name": "a"}, headers)[0] == 403
    assert Path("set/.darkling-label/key").stat().st_mode & 0o077 == 0


def test_an_onnx_file_drafts_from_the_start(anchor_free_model):
    truth = bare_squares("set", 2)
    darkling.load(anchor_free_model).export("net.onnx")
    with labelling("set", "net.onnx") as server:
        assert server.call("status")["classes"] == NAMES
        (shape,) = server.call(f"draft?id={server.ids['1.png']}")["shapes"]
        assert (shape["class"], shape["box"]) == (1, pytest.approx(truth["1.png"]["box"], abs=0.05))
        server.call("class", {"id": 1, "name": "renamed"})
        assert server.call(f"draft?id={server.ids['1.png']}")["shapes"] == [shape]
    assert not list(Path("set").glob("[01].txt"))


def test_the_held_out_pictures_stay_and_are_never_learnt(anchor_free_model):
    def history():
        return json.loads(Path("set/.darkling-label/learning.json").read_text())

    truth = bare_squares("set", 30)
    with labelling("set", anchor_free_model) as server:
        held_out = set()
        for count in 15, 30:
            for name in list(truth)[count - 15 : count]:
                server.save(name, [truth[name]])
            wait_for(lambda count=count: count in dict(server.call("status")["chart"]))
            assert held_out <= (held_out := set(history()["held_out"]))
            assert len(held_out) == count // 5
            assert not held_out & set(history()["trained"])
        assert server.call("status")["chart"][-1][1] > 0.8
