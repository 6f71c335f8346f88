"""Video files, through the command."""

import json
import signal
import struct
from pathlib import Path

import cv2
import darkling
import pytest
from harness import DARKLING, centre, darkling_json, read_video, run, scene, square_in_frame, start, write_video


def best_centre(result):
    return centre(result["detections"][0]["box"])


def test_a_moving_object_keeps_one_id_and_is_drawn(model):
    frames = darkling_json("detect", model, write_video("in.mp4"), "--track", "--nms", 0.2, "--out", "drawn")
    assert [(one["frame"], one["seconds"]) for one in frames] == [(i, pytest.approx(i / 20)) for i in range(40)]
    assert {one["detections"][0]["track_id"] for one in frames} == {1}
    for one in frames:
        _, left, top, side = square_in_frame(one["frame"])
        assert best_centre(one) == pytest.approx((left + side / 2, top + side / 2), abs=6)
    drawn = read_video("drawn/in.mp4")
    assert [frame.shape for frame in drawn] == [(128, 128, 3)] * 40
    assert cv2.absdiff(drawn[5], read_video("in.mp4")[5]).max() > 80


@pytest.mark.parametrize(("cosine", "sine"), [(0, 1), (-1, 0), (0, -1)])
def test_rotation_is_that_of_a_player(model, cosine, sine):
    def matrix(a, b):
        return struct.pack(">9i", a << 16, b << 16, 0, -b << 16, a << 16, 0, 0, 0, 1 << 30)

    video = Path(write_video("in.mp4", 2)).read_bytes()
    track = video.index(b"tkhd")
    Path("turned.mp4").write_bytes(video[:track] + video[track:].replace(matrix(1, 0), matrix(cosine, sine), 1))
    cv2.imwrite("shown.png", read_video("turned.mp4")[0])
    shown, turned, _, stored, _ = darkling_json("detect", model, "shown.png", "turned.mp4", "in.mp4")
    assert best_centre(turned) == pytest.approx(best_centre(shown), abs=2)
    assert best_centre(turned) != pytest.approx(best_centre(stored), abs=20)


def test_pixels_that_are_not_square_are_stretched_as_a_player_does(model):
    run("ffmpeg", "-i", write_video("in.mp4", 1), "-vf", "scale=64:128,setsar=2", "narrow.mp4")
    square, narrow = darkling_json("detect", model, "in.mp4", "narrow.mp4")
    assert (narrow["width"], narrow["height"]) == (128, 128)
    assert best_centre(narrow) == pytest.approx(best_centre(square), abs=2)


@pytest.mark.parametrize(
    ("curve", "primaries", "matrix", "levels"),
    [
        ("arib-std-b67", "bt2020", "bt2020nc", "limited"),
        ("smpte2084", "bt2020", "bt2020nc", "limited"),
        ("iec61966-2-1", "bt2020", "bt2020nc", "full"),
        ("iec61966-2-1", "bt709", "bt709", "limited"),
        ("iec61966-2-1", "bt709", "smpte170m", "full"),
    ],
)
def test_colours_are_kept(model, curve, primaries, matrix, levels):
    pixels = scene(70, 40, [(0, 0, 0, 20), (1, 40, 0, 20)])
    cv2.imwrite("in.png", pixels)
    convert = (
        f"zscale=tin=iec61966-2-1:pin=bt709:min=gbr:rin=full:t={curve}:p={primaries}:m={matrix}:r={levels}:npl=203"
    )
    tags = ["-color_trc", curve, "-color_primaries", primaries, "-colorspace", matrix]
    run("ffmpeg", "-i", "in.png", "-vf", f"format=gbrp,{convert},format=yuv420p10le", "-c:v", "ffv1", *tags, "in.mkv")
    (frame,) = darkling.load(model).detect_video("in.mkv")
    for place in (10, 10), (10, 50), (30, 30):
        assert frame.pixels[place].tolist() == pytest.approx(pixels[place][::-1].tolist(), abs=6)


@pytest.mark.parametrize("offsets", [(0, 0), (5000, 0), (0, 5000)])
def test_time_goes_on_where_recordings_were_joined(model, offsets):
    for offset in offsets:
        run("ffmpeg", "-y", "-i", write_video("in.mp4", 10), "-c:v", "libx264", "-output_ts_offset", offset, "part.ts")
        with Path("joined").open("ab") as joined:
            joined.write(Path("part.ts").read_bytes())
    frames = darkling_json("detect", model, "joined")
    assert [one["seconds"] for one in frames] == pytest.approx([i / 20 for i in range(20)], abs=1e-3)


@pytest.mark.parametrize("kind", ["h264", "mjpeg", "matroska"])
def test_a_video_needs_no_extension(model, kind):
    Path("card").mkdir()
    run("ffmpeg", "-i", write_video("in.mp4", 3), "-f", kind, "card/recording")
    run("ffmpeg", "-f", "lavfi", "-i", "sine", "-t", 1, "card/sound.wav")
    assert [one["frame"] for one in darkling_json("detect", model, "card")] == [0, 1, 2]


def test_ctrl_c_leaves_a_playable_file(model):
    # The results fill the pipe, so the program cannot reach the end before the signal.
    process = start(DARKLING, "detect", model, write_video("in.mp4", 1500), "--out", "drawn", "--json")
    assert json.loads(process.stdout.readline())["frame"] == 0
    process.send_signal(signal.SIGINT)
    results = 1 + len(process.stdout.readlines())
    assert process.wait() == 130
    assert len(read_video("drawn/in.mp4")) == results < 1500


def test_a_bad_video_is_named_and_the_rest_go_on(model, picture):
    Path("bad.mp4").write_text("<html>")
    video = Path(write_video("in.avi")).read_bytes()
    Path("cut.avi").write_bytes(video[: len(video) * 2 // 3])
    done = run(DARKLING, "detect", model, "bad.mp4", "cut.avi", "/dev/video63", picture, status=1)
    assert "bad.mp4: cannot open it as a video" in done.stderr
    assert "cut.avi: is damaged" in done.stderr
    assert "/dev/video63: cannot open this camera" in done.stderr
    assert "two.png: 2 objects" in done.stdout


def test_tiles_find_each_small_object_once(model):
    squares = [(i % 2, 7 + 53 * (i % 7), 9 + 57 * (i // 7) + 2 * (i % 7), 16) for i in range(28)]
    cv2.imwrite("large.png", scene(400, 260, squares))
    (whole,) = darkling_json("detect", model, "large.png", "--threshold", 0.5)
    (tiled,) = darkling_json("detect", model, "large.png", "--threshold", 0.5, "--tile")
    assert len(whole["detections"]) < 7
    for kind, left, top, side in squares:
        near = pytest.approx((left + side / 2, top + side / 2), abs=6)
        assert [one["class_id"] for one in tiled["detections"] if centre(one["box"]) == near] == [kind]
    assert len(tiled["detections"]) == len(squares)
