"""A clip whose crossings are known, through a real detector."""

import cv2
import darkling
import pytest
from harness import DARKLING, NAMES, darkling_json, run, scene

RED, GREEN = NAMES
SIZE = (256, 256)
LINE = (128, 0, 128, 256)
ZONE = (170, 0, 256, 75)
EXPECTED = {
    "objects": {RED: 4, GREEN: 2},
    "lines": [{"forward": {RED: 2, GREEN: 1}, "backward": {RED: 1, GREEN: 1}}],
    "zones": [{"visitors": {RED: 1, GREEN: 1}, "inside": {RED: 1}}],
}


def frame_at(time):
    right, left = 10 + 3 * time, 226 - 3 * time
    flickering = (int(time % 7 in (0, 4)), right, 8, 18)
    hidden_at_the_line = (1, left, 46, 18)
    meeting = [(0, right, 88, 18), (0, left, 96, 18)]
    slanting = (1, right, 130 + time // 2, 18)
    turning_back = (0, min(119, 20 + 4 * time, 300 - 4 * time) + time % 2 * 2 - 1, 220, 18)
    pixels = scene(*SIZE, [flickering, hidden_at_the_line, *meeting, slanting, turning_back])
    pixels[40:72, 100:156] = 128
    return pixels


@pytest.fixture
def clip():
    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"FFV1"), 20, SIZE)
    for time in range(68):
        writer.write(frame_at(time))
    writer.release()
    return "clip.avi"


def test_the_counts_are_exact(model, clip):
    words = [
        "detect",
        model,
        clip,
        "--size",
        256,
        "--line",
        ",".join(map(str, LINE)),
        "--zone",
        ",".join(map(str, ZONE)),
    ]
    frames = darkling_json(*words)
    assert frames[-1]["counts"] == EXPECTED
    assert len({found["track_id"] for one in frames for found in one["detections"] if found["box"][1] < 30}) == 1
    assert f"line 1, forward: 1 {GREEN}, 2 {RED}\n" in run(DARKLING, *words, "--out", "drawn").stdout


def test_python_counts_the_same(model, clip):
    *_, last = darkling.load(model, size=SIZE).detect_video(clip, lines=[LINE], zones=[ZONE])
    assert (last.number, last.counts.objects) == (67, EXPECTED["objects"])
    assert [{"forward": one.forward, "backward": one.backward} for one in last.counts.lines] == EXPECTED["lines"]
    assert [{"visitors": one.visitors, "inside": one.inside} for one in last.counts.zones] == EXPECTED["zones"]
    assert (last.pixels[..., ::-1] == frame_at(67)).all()
    assert len(set(last.detections.track_ids) - {0}) == 6


def test_a_tracker_counts_the_same_in_frames_of_ones_own(model):
    net, tracker = darkling.load(model, size=SIZE), darkling.Tracker(lines=[LINE], zones=[ZONE])
    for time in range(68):
        tracked = tracker.update(net.detect(frame_at(time), bgr=True, threshold=tracker.weak_threshold))
    assert tracked.track_ids.all()
    assert tracker.counts.objects == EXPECTED["objects"]
    assert tracker.counts.lines[0].forward == EXPECTED["lines"][0]["forward"]


def test_a_zone_counts_in_pictures_that_have_nothing_to_do_with_each_other(model, picture):
    cv2.imwrite("other.png", scene(160, 128, [(0, 20, 70, 40), (1, 100, 10, 40)]))
    *_, last = darkling_json("detect", model, picture, "other.png", "--zone", "0,0,0.5,1")
    assert last["counts"]["objects"] == {RED: 2, GREEN: 2}
    assert last["counts"]["zones"] == [{"visitors": {RED: 2}, "inside": {RED: 1}}]
    assert "one scene" in run(DARKLING, "detect", model, picture, "other.png", "--track", status=1).stderr


def test_a_tracker_takes_the_boxes_of_any_detector():
    tracker = darkling.Tracker(lines=[(0.5, 0, 0.5, 1)], size=(200, 100))
    for left in range(50, 150, 5):
        boxes = [[0, 0, 9, 9], [left, 40, left + 20, 80], [0, 50, 20, 90]]
        assert tracker.update_boxes(boxes, [0.12, 0.8, 0.9], [0, 1, 0], ["cat", "dog"]).tolist() == [0, 2, 1]
    assert tracker.update_boxes([], []).shape == (0,)
    assert tracker.counts.lines[0].forward == {"dog": 1}
    with pytest.raises(darkling.Error, match="count x 4"):
        tracker.update_boxes([[1, 2, 3]], [0.5])


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--line", "1,2,3", "expected points"),
        ("--line", "5,5,5,5", "no direction"),
        ("--line", "0.5,0,0.5,128", "mixes fractions"),
        ("--zone", "0,0,9,0", "no area"),
        ("--line", "200,0,200,500", "outside the frame"),
        ("--line", "100,-50,200,50", "outside the frame"),
        ("--zone", "130,0,300,90", "outside the frame"),
    ],
)
def test_a_faulty_place_is_named(model, picture, option, value, words):
    assert words in run(DARKLING, "detect", model, picture, option, value, status=None).stderr
