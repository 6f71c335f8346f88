"""The server's page, in Chromium."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import serving
from playwright.sync_api import expect
from pycocotools import mask

MARKUP = "<img src=x onerror=document.title='run'>"
PIXEL = """([x, y]) => {
  const view = document.getElementById("view"), scale = view.width / 128;
  return [...view.getContext("2d").getImageData((x + 0.5) * scale, (y + 0.5) * scale, 1, 1).data].slice(0, 3);
}"""


@pytest.fixture
def page(browser, model):
    shutil.copytree(model, "marked")
    Path("marked/model.names").write_text(f"{MARKUP}\ngreen\n")
    with serving("marked", "--api-key", "k") as server, browser.new_page() as page:
        addresses, errors = [], []
        page.on("request", lambda request: addresses.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url + "?api_key=k")
        expect(page.locator("#model")).to_have_value("marked")
        yield page
    assert errors == []
    assert all(address.startswith((server.url, "blob:")) for address in addresses)


def test_a_dropped_picture_shows_its_objects_as_text(page, picture):
    drop = """bytes => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "two.png"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list(picture.read_bytes()))
    expect(page.locator("#found li")).to_have_count(2)
    assert MARKUP in page.inner_text("#found")
    expect(page.locator("#counts li")).to_have_count(2)
    assert "@two.png" in page.inner_text("#request")
    assert "api_key=k" not in page.inner_text("#request")
    width = page.locator("#view").bounding_box()["width"]
    page.click("#view")
    assert page.locator("#view").bounding_box()["width"] > 2 * width
    assert (page.locator("img").count(), page.title()) == (0, "Darkling")
    page.fill("#threshold", "1")
    expect(page.locator("#found li")).to_have_count(0)
    page.set_input_files("#file", __file__)
    expect(page.locator("#status.failed")).to_contain_text("the picture")


def test_masks_and_keypoints_are_drawn_where_they_are(page, picture):
    pixels = np.zeros((128, 128), np.uint8, order="F")
    pixels[60:100, 5:30] = pixels[110:120, 20:50] = 1
    runs = {"size": [128, 128], "counts": mask.encode(pixels)["counts"].decode()}
    found = {"class": "a", "class_id": 0, "score": 1, "box": [0, 55, 70, 70], "mask": runs}
    found["keypoints"] = [[90, 20, 0.9], [110, 20, 0.1]]
    answer = json.dumps({"width": 128, "height": 128, "detections": [found]})
    page.route("**/models/marked*", lambda route: route.fulfill(body=answer))
    page.set_input_files("#file", picture)
    expect(page.locator("#found li")).to_have_count(1)
    places = [5, 60], [29, 99], [49, 119], [90, 20], [30, 99], [29, 100], [50, 119], [110, 20]
    assert [page.evaluate(PIXEL, place) != [128] * 3 for place in places] == [True] * 4 + [False] * 4


def test_the_camera_starts_and_stops(page):
    page.click("#camera")
    expect(page.locator("#status")).to_contain_text("640 \N{MULTIPLICATION SIGN} 480")
    page.click("#camera")
    expect(page.locator("#camera")).to_have_text("Use the camera")
