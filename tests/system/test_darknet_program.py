"""The darknet program, as Darknet's users call it."""

import json
import re
import shutil
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pytest
from harness import (
    DARKLING,
    DARKNET,
    NAMES,
    cfg_text,
    convolution,
    darkling_json,
    detector_cfg,
    distance,
    read_video,
    run,
    scene,
    start,
    weights_in,
    write_video,
)

PROMPT = "Enter Image Path: "


@pytest.fixture
def files(model, squares):
    Path("list.txt").write_text("".join(f"{path}\n" for path in sorted(squares.glob("*.png"))))
    Path("obj.data").write_text(
        f"classes=2\ntrain=list.txt\nvalid=list.txt\nnames={squares}/squares.names\nbackup=a/b\n"
    )
    return "obj.data", model / "model.cfg", model / "final.weights"


def read_to_prompt(process):
    text = ""
    while not text.endswith(PROMPT):
        letter = process.stdout.read(1)
        assert letter
        text += letter
    return text


def test_the_prompt_loop_serves_a_co_process(files, picture):
    process = start(DARKNET, "detector", "test", *files, "-ext_output", "-out", "result.json", stdin=subprocess.PIPE)
    answers = [read_to_prompt(process)]
    for line in f"{picture}\r\n", "missing.jpg\n", f"{picture}\n":
        process.stdin.write(line)
        process.stdin.flush()
        answers.append(read_to_prompt(process))
    _, errors = process.communicate()

    box = r"%\t\(left_x: [ \d]{4}   top_y: [ \d]{4}   width: [ \d]{4}   height: [ \d]{4}\)\n"
    lines = rf" Detection layer: 5 - type = 28 \n{picture}: Predicted in [\d.]+ milli-seconds.\n"
    assert re.fullmatch(rf'{lines}red: \d+{box}gr"een: \d+{box}{PROMPT}', answers[1])
    assert answers[2] == PROMPT
    assert "missing.jpg" in errors
    assert process.returncode == 1
    frames = json.loads(Path("result.json").read_text())
    assert [frame["frame_id"] for frame in frames] == [1, 2]
    green = next(one for one in frames[0]["objects"] if one["name"] == NAMES[1])
    assert green["relative_coordinates"]["center_x"] == pytest.approx(94 / 128, abs=0.03)
    assert cv2.imread("predictions.jpg").shape == (128, 128, 3)


def test_labels_are_saved_but_never_over_others(files, picture):
    run(DARKNET, "detector", "test", *files, picture, "-save_labels")
    assert np.loadtxt("two.txt")[:, :2] == pytest.approx(np.array([[0, 28 / 128], [1, 94 / 128]]), abs=0.03)
    Path("two.txt").write_text("truth")
    assert "ground truth" in run(DARKNET, "detector", "test", *files, picture, "-save_labels", status=1).stderr
    assert Path("two.txt").read_text() == "truth"


def test_map_agrees_with_eval(files):
    def mean(*flags):
        report = run(DARKNET, "detector", "map", *files, *flags).stdout
        assert "unique_truth_count = 80" in report
        return float(re.search(r"\(mAP@0\.\d\d\) = ([\d.]+), or", report)[1])

    (scores,) = darkling_json("eval", *files[1:], "--data", "obj.data")
    assert mean() == pytest.approx(scores["map50"], abs=1e-6)
    assert mean("-iou_thresh", 0.75, "-points", 101) == pytest.approx(scores["ap75"], abs=0.03)
    assert mean("-iou_thresh", 0.95) < 0.5


def test_valid_recall_and_anchors(files):
    run(DARKNET, "detector", "valid", *files)
    assert re.match(r"0 [\d.]+( [\d.]+){4}\n", Path("results/comp4_det_test_red.txt").read_text())
    Path("obj.data").write_text("eval=coco\n" + Path("obj.data").read_text())
    run(DARKNET, "detector", "valid", *files)
    assert {one["image_id"] for one in json.loads(Path("results/coco_results.json").read_text())} == set(range(80))
    assert re.search(r"   79    80    80\tRPs/Img: .*Recall:100.00%", run(DARKNET, "detector", "recall", *files).stderr)

    report = run(
        DARKNET, "detector", "calc_anchors", "obj.data", "-num_of_clusters", 2, "-width", 64, "-height", 64
    ).stdout
    assert "counters_per_class = 40, 40" in report
    assert [int(side) for side in Path("anchors.txt").read_text().split(",")] == pytest.approx([15, 15, 21, 21], abs=1)


def test_training_writes_the_usual_files_and_goes_on_from_them(files):
    Path("my.net.cfg").write_text(detector_cfg("max_batches=120"))
    log = run(DARKNET, "detector", "train", "obj.data", "my.net.cfg", "-map", "-dont_show").stdout
    assert re.search(
        r"\n 120: [\d.]+, [\d.]+ avg loss, [\d.]+ rate, [\d.]+ seconds, 1920 images, [\d.]+ hours left\n", log
    )
    assert log.count("mean_average_precision (mAP@0.50)") == 2
    assert {path.name for path in Path("a/b").glob("*.weights")} == {
        f"my_{end}.weights" for end in ("last", "best", "final")
    }
    assert cv2.imread("chart.png").shape == cv2.imread("chart_my.png").shape == (1000, 1000, 3)

    log = run(DARKNET, "detector", "train", "obj.data", "my.net.cfg", "a/b/my_last.weights").stdout
    assert re.findall(r"\n (\d+):", log) == [str(step) for step in range(101, 121)]
    assert (
        "-clear" in run(DARKNET, "detector", "train", "obj.data", "my.net.cfg", "a/b/my_final.weights", status=1).stderr
    )


def test_demo_writes_a_video_and_json(files):
    flags = ["-out_filename", "out.avi", "-json_file_output", "out.json", "-ext_output"]
    log = run(DARKNET, "detector", "demo", *files, write_video("in.mp4", 10), *flags).stdout
    assert len(re.findall(r"Objects:\n\nred: \d+% \t\(left_x:", log)) == 10
    assert log.endswith("input video stream closed. \n")
    assert len(read_video("out.avi")) == len(json.loads(Path("out.json").read_text())) == 10


def test_streams_reach_http_clients_and_a_stalled_one_holds_nothing_up(files):
    # Until its results are read, the program waits at a full pipe.
    process = start(DARKNET, "detector", "demo", *files, write_video("in.mp4", 3000), "-json_port", 0, "-mjpeg_port", 0)
    addresses = dict(process.stderr.readline().strip().split(" stream on ") for _ in range(2))
    assert all(address.startswith("http://127.0.0.1:") for address in addresses.values())
    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    stalled.connect(("127.0.0.1", int(addresses["MJPEG"].split(":")[2].strip("/"))))
    stalled.sendall(b"GET / HTTP/1.1\r\n\r\n")
    objects, pictures = (urllib.request.urlopen(addresses[kind], timeout=120) for kind in ("JSON", "MJPEG"))
    drain = subprocess.Popen(["grep", "-c", "^Objects:"], stdin=process.stdout, stdout=subprocess.PIPE, text=True)

    assert "boundary=mjpegstream" in pictures.headers["Content-Type"]
    boundary, _, length, _ = (pictures.readline() for _ in range(4))
    assert boundary == b"--mjpegstream\r\n"
    jpeg = np.frombuffer(pictures.read(int(length.split()[1])), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).shape == (128, 128, 3)
    last = json.load(objects)[-1]
    assert (last["frame_id"], last["objects"][0]["name"]) == (3000, "red")
    assert process.wait(120) == 0
    assert int(drain.communicate()[0]) > 2900
    stalled.close()


def test_ctrl_c_in_training_saves_the_last_weights(files):
    Path("net.cfg").write_text(detector_cfg("max_batches=100000"))
    process = start(DARKNET, "detector", "train", "obj.data", "net.cfg")
    next(line for line in process.stdout if line.startswith(" 1:"))
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert Path("a/b/net_last.weights").exists()


def test_a_classifier_is_trained_scored_and_asked():
    for i in range(16):
        cv2.imwrite(f"{i}_{('rose', 'leaf')[i % 2]}.png", scene(16, 16, [(i % 2, i % 3, 0, 13)]))
    Path("list.txt").write_text("\n".join(path.name for path in Path().glob("*.png")))
    Path("labels.list").write_text("rose\nleaf\n")
    Path("cfg").mkdir()
    Path("cfg/imagenet1k.data").write_text("classes=2\ntrain=list.txt\nvalid=list.txt\nlabels=labels.list\ntop=2\n")
    net = f"[net] width=8 height=8 channels=3 batch=8 learning_rate=0.1 max_batches=60 max_crop=9 {convolution(4, 1)}"
    Path("c.cfg").write_text(cfg_text(f"{net} [avgpool] [connected] output=2 activation=linear [softmax]"))
    words = ["cfg/imagenet1k.data", "c.cfg"]
    assert "\n60, 30.000: " in run(DARKNET, "classifier", "train", *words).stdout
    words.append("backup/c_final.weights")
    assert run(DARKNET, "classifier", "valid", *words).stdout.endswith("15: top 1: 1.000000, top 2: 1.000000\n")
    answer = r"milli-seconds.\nleaf: 0\.9\d{5}\nrose: 0\.0\d{5}\n$"
    assert re.search(answer, run(DARKNET, "classifier", "predict", *words, "1_leaf.png").stdout)
    assert re.search(answer, run(DARKNET, "classify", *words[1:], "1_leaf.png").stdout)


def test_a_character_model_is_trained_and_writes():
    Path("text.txt").write_text("abcd" * 500)
    net = "[net] inputs=128 batch=4 time_steps=8 adam=1 learning_rate=0.02 max_batches=150"
    Path("r.cfg").write_text(
        cfg_text(f"{net} [rnn] output=16 hidden=16 activation=tanh [connected] output=128 activation=linear [softmax]")
    )
    assert re.search(
        r"\n150: [\d.]+, [\d.]+ avg, .* epochs", run(DARKNET, "rnn", "train", "r.cfg", "-file", "text.txt").stderr
    )
    text = run(
        DARKNET, "rnn", "generate", "r.cfg", "backup/r_final.weights", "-seed", "ab", "-len", 6, "-temp", 0
    ).stdout
    assert text == "abcdabcd\n"


def test_model_utilities(files, picture):
    _, cfg, weights = files
    whole = weights_in(weights)
    run(DARKNET, "partial", cfg, weights, "net.conv.1", 1)
    assert (weights_in("net.conv.1") == whole[: 8 * 4 + 8 * 27]).all()

    Path("tripled.weights").write_bytes(weights.read_bytes()[:20] + (3 * whole).tobytes())
    run(DARKNET, "average", cfg, "mean.weights", weights, "tripled.weights")
    assert distance(weights_in("mean.weights"), 2 * whole) < 1e-6

    run(DARKNET, "denormalize", cfg, weights, "plain.weights")
    Path("plain.cfg").write_text(cfg.read_text().replace("batch_normalize=1", ""))
    (plain,), (usual,) = (darkling_json("detect", *net, picture) for net in (("plain.cfg", "plain.weights"), files[1:]))
    assert plain["detections"][0]["box"] == pytest.approx(usual["detections"][0]["box"], abs=1e-3)

    products = 32**2 * 8 * 27 + 16**2 * 16 * 72 + 8**2 * (24 * 144 + 24 * 216 + 7 * 24)
    assert run(DARKNET, "ops", cfg).stdout.startswith(f"Floating Point Operations: {2 * products}\n")
    assert re.fullmatch(
        r"\n3 evals, .* Seconds\nSpeed: .* sec/eval\nSpeed: .* Hz\n", run(DARKNET, "speed", cfg, 3).stdout
    )
    assert run(DARKNET, "nightmare", cfg, weights, picture, 1, "-iters", 2).stdout == "0 two_model_1_000000\n"
    assert cv2.absdiff(cv2.imread("two_model_1_000000.jpg"), cv2.imread(str(picture))).mean() > 1

    shutil.copy(weights, "own.weights")
    assert "is an input" in run(DARKNET, "partial", cfg, "own.weights", "own.weights", 1, status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["go", "train"], 2, "Not an option: go"),
        (["detector", "draw"], 2, "Not an option: detector draw"),
        (["detector", "demo", "-http_post_host", "x"], 1, "-http_post_host is not supported"),
        (["detector", "test", "none.data", "none.cfg"], 1, "none.data"),
        (["detector", "calc_anchors", "x", "-width", "wide"], 2, '-width is "wide"'),
    ],
)
def test_failures_are_named_and_exit_non_zero(words, status, message):
    assert message in run(DARKNET, *words, status=status).stderr


def test_completion_knows_commands_options_and_choices():
    def complete(*words):
        script = f"source <({DARKLING} completion bash); "
        script += 'COMP_WORDS=(darkling "$@"); COMP_CWORD=$#; _darkling; echo ${COMPREPLY[@]}'
        return run("bash", "-c", script, "bash", *words).stdout.split()

    assert complete("de") == ["detect", "devices"]
    assert complete("detect", "--ti") == ["--tile", "--timeout"]
    assert complete("train", "--device", "c") == ["cpu", "cuda"]
