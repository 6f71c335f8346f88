"""The labelling page, in Chromium, with the mouse and the keyboard."""

import contextlib
from pathlib import Path

import cv2
import darkling
import numpy as np
import pytest
from harness import DARKLING, NAMES, SIDE, darkling_json, run, scene, wait_for, write_squares
from label_client import bare_squares, labelling, numbers_in
from playwright.sync_api import expect

SIZE = (400, 300)


class Editor:
    """Points are in pixels of a picture that is fitted to the view."""

    def __init__(self, page, size):
        self.page, self.size = page, np.array(size)

    def on_screen(self, point):
        stage = self.page.locator("#view").bounding_box()
        sides = np.array([stage["width"], stage["height"]])
        place = (np.array(point) - self.size / 2) * min((sides - 24) / self.size) + sides / 2
        return float(stage["x"] + place[0]), float(stage["y"] + place[1])

    def drag(self, start, end):
        self.page.mouse.move(*self.on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(end), steps=2)
        self.page.mouse.up()

    def click(self, point, **options):
        self.page.mouse.click(*self.on_screen(point), **options)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def add_class(self, name):
        self.press("/")
        self.page.keyboard.type(name + "\n")
        expect(self.page.locator("#classes")).to_contain_text(name)

    def ready(self):
        """Gives the picture's name."""
        expect(self.page.get_by_role("button", name="Confirm")).to_be_enabled()
        return self.page.inner_text("#name")

    def saved(self):
        expect(self.page.locator("#saved")).to_have_text("All saved")


@contextlib.contextmanager
def editing(context, server, size=SIZE):
    with context.new_page() as page:
        addresses, errors = [], []
        page.on("request", lambda request: addresses.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        editor = Editor(page, size)
        editor.ready()
        yield editor
    assert errors == []
    assert all(address.startswith(server.address) for address in addresses)


@pytest.fixture
def one_picture():
    Path("set").mkdir()
    cv2.imwrite("set/a.png", scene(*SIZE, []))
    Path("set/classes.txt").write_text("first\nsecond\n")
    return "set"


def pixels_on_disk():
    """The first label's class and pairs of numbers."""
    kind, *numbers = numbers_in("set/a.txt")[0]
    return kind, (np.reshape(numbers, (-1, 2)) * SIZE).ravel().tolist()


def test_from_a_bare_folder_to_a_set_that_trains(browser):
    def draw_truth(editor, name):
        left, top, width, height = np.array(truth[name]["box"]) * SIDE
        editor.drag((left, top), (left + width, top + height))
        editor.press(str(truth[name]["class"] + 1))

    truth = bare_squares("set", 14)
    words = ["set", "--backbone", "none", "--out", "full"]
    with labelling(*words) as server, editing(browser, server, (SIDE, SIDE)) as editor:
        page = editor.page
        for name in NAMES:
            editor.add_class(name)
        editor.press("Enter")
        expect(page.locator("#hint")).to_contain_text("press N")
        for _ in range(10):
            draw_truth(editor, editor.ready())
            editor.press("Enter")

        # The model's draft is corrected, while its server is killed.
        expect(page.locator("#state")).to_have_text("drafted")
        expect(page.locator("#accuracy")).to_contain_text("on 2 held-out pictures")
        name = editor.ready()
        assert not Path("set", name).with_suffix(".txt").exists()
        editor.press("Shift+X")
        editor.saved()
        server.process.kill()
        server.process.wait()
        draw_truth(editor, name)
        editor.press("Enter")
        expect(page.locator("#trouble")).to_contain_text("is not saved")
        with labelling(*words, port=server.port) as again:
            editor.saved()
            assert again.call("status")["generation"] > 0
            editor.press("Shift+T")
            expect(page.locator("#full-run")).to_contain_text("Training into")
            wait_for(Path("full/checkpoint").exists)

    labelled = list(Path("set").glob("[0-9]*.txt"))
    assert len(labelled) == 11
    for file in labelled:
        ((kind, x, y, width, height),) = numbers_in(file)
        right = truth[f"{file.stem}.png"]
        assert (kind, [x - width / 2, y - height / 2, width, height]) == (
            right["class"],
            pytest.approx(right["box"], abs=1 / SIDE),
        )
    (report,) = darkling_json("check", "--data", "set")
    assert (report["faults"], report["training_samples"] + report["validation_samples"]) == ([], 11)
    run(DARKLING, "train", "--data", "set", "--out", "run", "--backbone", "none", "--steps", 2)
    assert list(darkling.load("run").names) == NAMES


def test_a_box_is_moved_resized_renamed_deleted_and_brought_back(browser, one_picture):
    with labelling(one_picture) as server, editing(browser, server) as editor:
        editor.drag((50, 40), (150, 100))
        editor.press("Enter")
        editor.click((100, 70))
        editor.drag((100, 70), (120, 80))
        editor.drag((170, 110), (200, 150))
        editor.press("Shift+ArrowDown", "2")
        editor.saved()
        assert pixels_on_disk() == (1, pytest.approx([135, 110, 130, 100], abs=1))
        editor.click((100, 100), button="right")
        editor.saved()
        assert Path("set/a.txt").read_text() == ""
        editor.press("Control+z", "Control+z", "Control+z", "Control+y")
        editor.saved()
        assert pixels_on_disk() == (0, pytest.approx([135, 110, 130, 100], abs=1))

        # Zoomed in about a point, a drag covers half as much.
        editor.press("Shift+X")
        editor.page.mouse.move(*editor.on_screen((100, 100)))
        editor.page.mouse.wheel(0, -300)
        editor.drag((100, 100), (200, 180))
        editor.press("Enter")
        editor.saved()
        assert pixels_on_disk()[1] == pytest.approx([125, 120, 50, 40], abs=1)


def test_a_slip_neither_empties_a_picture_nor_leaves_a_class(browser, one_picture):
    with labelling(one_picture) as server, editing(browser, server) as editor:
        editor.drag((50, 40), (150, 100))
        editor.press("Enter", "n")
        expect(editor.page.locator("#hint")).to_contain_text("has confirmed labels")
        editor.click((100, 70))
        editor.press("/", "S", "e", "Enter")
        expect(editor.page.locator("#hint")).to_contain_text("begins “second”")
        editor.add_class("typo")
        editor.saved()
        editor.press("F2", "Delete", "Enter")
        expect(editor.page.locator("#hint")).to_contain_text("a.png has this class")
        editor.press("Control+z")
        editor.saved()
        editor.press("F2", "Delete", "Enter")
        expect(editor.page.locator("#classes")).not_to_contain_text("typo")
    assert (pixels_on_disk()[0], Path("set/classes.txt").read_text()) == (1, "first\nsecond\n")


def test_an_outline_comes_back_within_a_pixel(browser, one_picture):
    with labelling(one_picture, "--task", "masks") as server, editing(browser, server) as editor:
        for point in (50, 50), (200, 40), (300, 200), (60, 220), (50, 50):
            editor.click(point)
        editor.drag((300, 200), (320, 250))
        editor.click((100, 100))
        editor.drag((125, 45), (125, 10))
        editor.click((60, 220), button="right")
        editor.press("Enter")
        editor.saved()
    assert pixels_on_disk()[1] == pytest.approx([50, 50, 125, 10, 200, 40, 320, 250], abs=1)


def test_a_rotated_box_comes_back_within_a_pixel(browser, one_picture):
    with labelling(one_picture) as server, editing(browser, server) as editor:
        editor.page.select_option("#task", "rotated")
        expect(editor.page.locator("#hint")).to_contain_text("one side")
        editor.drag((100, 100), (180, 160))
        editor.click((110, 170))
        editor.press("Shift+E", "Shift+Q", "Enter")
        editor.saved()
    assert pixels_on_disk()[1] == pytest.approx([100, 100, 180, 160, 150, 200, 70, 140], abs=1)


def test_keypoints_come_back_within_a_pixel_and_with_their_names(browser, one_picture):
    with labelling(one_picture, "--task", "keypoints") as server, editing(browser, server) as editor:
        editor.page.fill("#keypoints", "head, paw, tail")
        editor.press("Enter")
        expect(editor.page.locator("#hint")).to_contain_text("Drag a box")
        editor.drag((50, 50), (250, 200))
        editor.click((70, 80))
        editor.press("k")
        editor.page.keyboard.down("Shift")
        editor.click((200, 150))
        editor.page.keyboard.up("Shift")
        editor.drag((70, 80), (90, 100))
        editor.press("Enter")
        editor.saved()
    keypoints = np.reshape(numbers_in("set/a.txt")[0][5:], (3, 3)) * [*SIZE, 1]
    assert keypoints[:, 2].tolist() == [2, 0, 1]
    assert keypoints[:, :2].ravel() == pytest.approx([90, 100, 0, 0, 200, 150], abs=1)
    run(DARKLING, "convert", "--data", "set", "--out", "copy")
    assert "[head, paw, tail]" in Path("copy/data.yaml").read_text()

    with labelling("copy") as server:
        server.call("settings", {"task": "keypoints", "keypoints": ["nose", "paw", "tail"]})
    run(DARKLING, "convert", "--data", "copy", "--out", "renamed")
    assert "[nose, paw, tail]" in Path("renamed/data.yaml").read_text()


def test_a_key_gives_a_picture_its_class_and_names_stay_text(browser, one_picture):
    markup = "<img src=x onerror=document.title='run'>"
    Path("set/a.png").rename(f"set/{markup}.png")
    with labelling(one_picture, "--task", "classes") as server, editing(browser, server) as editor:
        editor.add_class(markup)
        editor.press("3")
        editor.saved()
        expect(editor.page.locator("#verdict")).to_have_text(markup)
        editor.press("F2")
        editor.page.keyboard.type("third\n")
        expect(editor.page.locator("#verdict")).to_have_text("third")
        assert editor.page.locator("img").count() == 0
    assert (Path(f"set/{markup}.txt").read_text(), Path("set/classes.txt").read_text()) == (
        "2\n",
        "first\nsecond\nthird\n",
    )


def test_changes_from_a_closed_tab_and_from_outside_are_all_kept(browser, one_picture):
    with labelling(one_picture) as server, browser.new_context() as context:
        with editing(context, server) as editor:
            editor.drag((20, 20), (60, 60))
            editor.press("Enter")
            editor.saved()
            editor.page.route("**/labels?*", lambda route: route.abort())
            editor.drag((100, 100), (160, 160))
            expect(editor.page.locator("#trouble")).to_contain_text("is not saved")
        with Path("set/a.txt").open("a") as file:
            file.write("1 0.8 0.8 0.1 0.1\n")
        with editing(context, server) as editor:
            expect(editor.page.locator("#hint")).to_contain_text("Both changes")
            editor.saved()
    assert [line[1] for line in numbers_in("set/a.txt")] == pytest.approx([0.1, 0.8, 0.325], abs=0.003)


def test_doubts_are_accepted_and_rejected_with_a_key(browser, model):
    write_squares(Path("set"), 6, seed=1)
    right = Path("set/2.txt").read_text()
    Path("set/2.txt").write_text("1" + right[1:])
    Path("set/3.txt").write_text("")
    with labelling("set", model) as server, editing(browser, server) as editor:
        verdict = editor.page.locator("#verdict")
        editor.press("r")
        expect(verdict).to_contain_text("Y or N (1 more")
        # Both answers can be taken back, and a look at another picture loses no doubt.
        for key, left in ("y", "0 more"), ("n", "no more"), ("Control+z", "0 more"), ("Control+z", "1 more"):
            editor.ready()
            editor.press(key)
            expect(verdict).to_contain_text(left)
        editor.page.locator("#rows li:not(.chosen)").first.click()
        expect(verdict).to_contain_text("goes back to the doubt")
        editor.press("n")
        for left in "1 more", "0 more":
            expect(verdict).to_contain_text(f"Y or N ({left}")
            editor.press("y" if editor.ready() == "2.png" else "n")
        expect(verdict).to_contain_text("no more doubts")
        editor.saved()
        wait_for(lambda: server.call(f"doubts?id={server.ids['3.png']}") == [])
    assert numbers_in("set/2.txt") == [pytest.approx([float(word) for word in right.split()])]
    assert Path("set/3.txt").read_text() == ""
