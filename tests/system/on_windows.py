"""Users' jobs with the unpacked zip and the wheel, under Wine. `make test-windows` runs these."""

import json
import os
import shutil
import socket
import urllib.request
import zipfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    DARKLING,
    NAMES,
    ROOT,
    anchor_free_cfg,
    darkling_json,
    losses_in,
    run,
    start,
    wait_for,
    write_video,
)
from label_client import bare_squares


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Program Files é")
    zipfile.ZipFile(ROOT / "dist/darkling-windows.zip").extractall(folder)
    return folder / "darkling"


@pytest.fixture
def program(unpacked):
    return ["wine", unpacked / "darkling.exe"]


def as_on_windows(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def boxes_in(lines):
    return [value for line in lines for one in line["detections"] for value in one["box"]]


def test_a_killed_training_resumes_to_the_same_bytes(program, squares):
    Path("net.cfg").write_text(anchor_free_cfg())
    words = [*program, "train", "net.cfg", "--data", as_on_windows(squares), "--steps", 600, "--out"]
    run(*words, "whole")
    with start(*words, "killed") as process:
        wait_for(Path("killed/metrics.csv").exists)
        assert "another" in run(*words, "killed", "--resume", status=1).stderr
        process.kill()
    assert not Path("killed/final.weights").exists()
    assert "resuming after step" in run(*program, "train", "--resume", "killed", "--steps", 600).stderr
    assert Path("killed/final.weights").read_bytes() == Path("whole/final.weights").read_bytes()


def test_a_run_moves_between_the_systems(program, squares):
    shutil.copytree(squares, "数据/图片")
    Path("net.cfg").write_text(anchor_free_cfg())
    run(DARKLING, "train", "net.cfg", "--data", "数据", "--steps", 10, "--out", "run")
    for front, steps in (program, 20), ([DARKLING], 30):
        said = run(*front, "train", "--resume", "run", "--steps", steps).stderr
        assert f"resuming after step {steps - 10}" in said
        assert "other files" not in said
        assert "have changed" not in said
    run(DARKLING, "train", "net.cfg", "--data", "数据", "--steps", 30, "--out", "stayed")
    assert losses_in("run") == pytest.approx(losses_in("stayed"), rel=0.02)


def test_detection_takes_any_script_long_paths_drive_letters_and_wildcards(program, model, picture):
    folder = Path("细胞 照片", *["a long name" * 5] * 5)
    folder.mkdir(parents=True)
    for name in "一.png", "二.png":
        shutil.copy(picture, folder / name)
    expected = darkling_json("detect", model, folder)
    for source in folder, as_on_windows(folder) + "\\*.png":
        done = run(*program, "detect", as_on_windows(model), source, "--json", "--out", "结果")
        found = [json.loads(line) for line in done.stdout.splitlines()]
        assert [Path(one["image"]).name for one in found] == ["一.png", "二.png"]
        assert boxes_in(found) == pytest.approx(boxes_in(expected), abs=0.01)
    assert sorted(os.listdir("结果")) == ["一.png", "二.png"]


def test_a_quoted_folder_may_end_in_a_backslash_and_other_quotes_stay(unpacked, program, model, picture):
    Path("new pics").mkdir()
    shutil.copy(picture, "new pics")
    words = f'detect {as_on_windows(model)} "new pics\\" --out "my out\\" --quiet'
    shutil.copy(unpacked / "darkling.exe", ".")
    Path("job.bat").write_text(f"darkling {words}\n")
    run("wine", "cmd", "/c", "job.bat")
    assert os.listdir("my out") == [picture.name]
    for names in ['5" nail'], ['5" nail', '6" nail'], ['a "b" c']:
        assert names[0] in run(*program, "detect", model, picture, "--classes", ",".join(names), status=1).stderr


def test_an_input_is_known_under_another_drive_letter(program, model, picture):
    drive = Path(os.environ["WINEPREFIX"], "dosdevices/s:")
    drive.symlink_to(picture.parent)
    try:
        words = ["detect", model, as_on_windows(picture), "--out", f"S:/{picture.name}", "--overwrite"]
        assert "is an input" in run(*program, *words, status=1).stderr
    finally:
        drive.unlink()


HOLDER = """
import os, time
table = open("run/metrics.csv")
with open("run/checkpoint"):
    print(flush=True)
    while not os.path.exists("close"):
        time.sleep(0.1)
time.sleep(600)
"""


def test_a_training_outlasts_programs_that_hold_its_files(program, squares):
    Path("net.cfg").write_text(anchor_free_cfg())
    run(*program, "train", "net.cfg", "--data", squares, "--steps", 10, "--out", "run")
    with start("wine", BUILD / "windows-python/python.exe", "-c", HOLDER) as holder:
        try:
            holder.stdout.readline()
            with start(*program, "train", "--resume", "run", "--steps", 20) as training:
                assert "checkpoint" in next(line for line in training.stderr if "waiting" in line)
                Path("close").touch()
                assert "metrics.csv: cannot be replaced" in training.stderr.read()
            assert training.returncode == 0
        finally:
            holder.kill()
    run(*program, "train", "--resume", "run", "--steps", 20)
    assert len(losses_in("run")) == 20


def test_pictures_of_every_built_in_format_are_read(program, model):
    files = [file for file in (ROOT / "tests/fixtures/pictures").iterdir() if file.suffix not in (".heic", ".avif")]
    found = [json.loads(line) for line in run(*program, "detect", model, *files, "--json").stdout.splitlines()]
    assert [(one["width"], one["height"]) for one in found] == [(32, 16)] * len(files)


def test_videos_are_read_and_written_by_an_ffmpeg_on_the_path(program, model):
    shutil.move(write_video("in.mp4", 5), "影片.mp4")
    assert len(run(*program, "detect", model, "影片.mp4", "--json", "--out", "drawn").stdout.splitlines()) == 5
    assert len(darkling_json("detect", model, "drawn/影片.mp4")) == 5
    assert (
        "avformat-61.dll"
        in run(*program, "detect", model, "影片.mp4", env=os.environ | {"WINEPATH": ""}, status=1).stderr
    )


def test_it_serves_and_no_second_server_takes_its_port(program, model, picture):
    with start(*program, "serve", model, "--port", 0, "--json") as server:
        try:
            port = json.loads(server.stdout.readline())["port"]
            address = f"http://127.0.0.1:{port}/models/{model.name}"
            with urllib.request.urlopen(address, picture.read_bytes()) as answer:
                assert len(json.load(answer)["detections"]) == 2
            assert str(port) in run(*program, "serve", model, "--port", port, status=1).stderr
        finally:
            server.kill()


def test_labels_are_saved_where_linux_finds_them(program):
    truth = bare_squares("set/子", 2)
    Path("set/classes.txt").write_text("red\ngreen\n")
    with start(*program, "label", "set", "--port", 0, "--json") as server:
        try:
            address, _, key = json.loads(server.stdout.readline())["url"].partition("?api_key=")

            def call(path, body=None):
                request = urllib.request.Request(address + path, body and json.dumps(body).encode(), {"X-API-Key": key})
                with urllib.request.urlopen(request) as answer:
                    return json.load(answer)

            for own, name in call("set")["pictures"]:
                call(
                    f"labels?id={own}", {"version": "", "confirmed": True, "shapes": [truth[name.removeprefix("子/")]]}
                )
        finally:
            server.kill()
    (report,) = darkling_json("check", "--data", "set")
    assert (report["faults"], report["training_samples"] + report["validation_samples"]) == ([], 2)


def test_downloads_have_their_library(program):
    with socket.create_server(("127.0.0.1", 0)) as mirror:
        places = {"XDG_CACHE_HOME": "cache", "DARKLING_MIRROR": f"http://127.0.0.1:{mirror.getsockname()[1]}"}
        with start(*program, "pull", "yolox-nano", env=os.environ | places) as process:
            with mirror.accept()[0] as link:
                assert b"GET /yolox_nano.onnx" in link.recv(4096)
                link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwrong")
            assert "its checksum is 8810ad58" in process.communicate()[1]


PYTHON_JOB = """
import darkling, json, sys
data, model = sys.argv[1:]
darkling.train(data, "训练", cfg="net.cfg", steps=20)
found = darkling.load(model).detect("照片/一.png")
found.save("照片/二.png")
print(json.dumps([[one.box for one in found], darkling.load("训练").names]))
"""


def test_the_wheel_installs_trains_and_detects(squares, model, picture):
    run("wine", BUILD / "windows-python/python.exe", "-m", "venv", "env")
    python = ["wine", "env/Scripts/python.exe"]
    wheel = max(ROOT.glob("dist/*win_amd64.whl"))
    run(*python, "-m", "pip", "install", "--no-index", "--no-compile", "-f", BUILD / "windows-wheels", wheel)
    Path("net.cfg").write_text(anchor_free_cfg())
    Path("照片").mkdir()
    shutil.copy(picture, "照片/一.png")
    Path("job.py").write_text(PYTHON_JOB)
    boxes, names = json.loads(run(*python, "job.py", as_on_windows(squares), model).stdout)
    expected = boxes_in(darkling_json("detect", model, picture))
    assert [value for box in boxes for value in box] == pytest.approx(expected, abs=0.01)
    assert names == NAMES
    assert Path("照片/二.png").exists()
    assert run("wine", "env/Scripts/darkling.exe", "--version").stdout == run(DARKLING, "--version").stdout


def test_the_libraries_and_darknet_work(unpacked, model, picture):
    compiler = BUILD / "mingw/bin/x86_64-w64-mingw32-g++"
    flags = ["-std=c++20", "-static", "-I", unpacked / "include", unpacked / "lib/libdarkling.dll.a"]
    run(compiler, ROOT / "examples/detect.cpp", *flags, "-o", unpacked / "detect.exe")
    assert len(run("wine", unpacked / "detect.exe", model, picture).stdout.splitlines()) == 2
    assert "none.png" in run("wine", unpacked / "detect.exe", model, "none.png", status=1).stderr
    assert (
        run("wine", unpacked / "darknet.exe", "ops", model / "model.cfg").stdout
        == run(BUILD / "bin/darknet", "ops", model / "model.cfg").stdout
    )
    for fork in "alexeyab", "original":
        listed = run(
            compiler.with_name("x86_64-w64-mingw32-objdump"), "-p", unpacked / f"darknet/{fork}/darknet.dll"
        ).stdout
        assert " load_network\n" in listed
