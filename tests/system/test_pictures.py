"""Pictures of more than 8 bits, transparent ones, and files of several, through the command and the package."""

import json
import re
import struct
import zlib
from pathlib import Path

import cv2
import darkling
import numpy as np
import onnx
import pytest
from harness import DARKLING, darkling_json, run
from PIL import Image

SIDE = 32
MEAN_CFG = "[net]\nwidth=2\nheight=2\nchannels=1\n[connected]\noutput=2\nactivation=linear\n[softmax]\n"


def halves(left, right, dtype=np.uint16):
    return np.repeat(np.array([[left, right]] * SIDE, dtype), SIDE // 2, axis=1)


def mean_model(keys=""):
    """Its first score tells the mean level that it was shown."""
    Path("mean").mkdir(exist_ok=True)
    Path("mean/model.cfg").write_text(MEAN_CFG.replace("\n", f"\n{keys}\n", 1))
    Path("mean/final.weights").write_bytes(struct.pack("<3iq10f", 0, 2, 5, 0, 0, 0, *[0.25] * 4, *[0] * 4))
    return darkling.load("mean", device="cpu")


def mean_level(score):
    return 255 * np.log(score / (1 - score))


def write_tiff(path, pixels, tile=None, planar=False, order="<", no_data=None):
    """As GDAL writes bands: deflated, and marked as grey."""
    height, width, bands = pixels.shape
    across, down = (tile, tile) if tile else (width, 5)
    padded = np.pad(pixels, [(0, -height % down if tile else 0), (0, -width % across), (0, 0)])
    blocks = [
        zlib.compress(plane[y : y + down, x : x + across].astype(pixels.dtype.newbyteorder(order)).tobytes())
        for plane in (padded.transpose(2, 0, 1) if planar else [padded])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    sizes = [len(block) for block in blocks]
    starts = np.cumsum([8, *sizes[:-1]]).tolist()
    tags = {256: [width], 257: [height], 258: [8 * pixels.itemsize] * bands, 259: [8], 262: [1], 277: [bands]}
    tags |= {284: [2 if planar else 1], 339: ["uif".index(pixels.dtype.kind) + 1] * bands}
    tags |= {322: [tile], 323: [tile], 324: starts, 325: sizes} if tile else {273: starts, 278: [down], 279: sizes}
    fields = {tag: (4, len(own), struct.pack(f"{order}{len(own)}I", *own)) for tag, own in tags.items()}
    if no_data:
        fields[42113] = (2, len(no_data) + 1, no_data + b"\0")
    body, directory = b"".join(blocks), b""
    for tag, (kind, count, value) in sorted(fields.items()):
        place = value if len(value) == 4 else struct.pack(f"{order}I", 8 + len(body))
        directory += struct.pack(f"{order}HHI", tag, kind, count) + place
        body += value
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    Path(path).write_bytes(head + body + struct.pack(f"{order}H", len(fields)) + directory + bytes(4))


@pytest.mark.parametrize("layout", [{}, {"tile": 16}, {"planar": True, "order": ">"}, {"tile": 16, "planar": True}])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("u1", 1), ("u2", 16), ("i2", 4), ("u4", 257), ("f2", 1), ("f8", 1 / 255)]
)
def test_tiffs_of_any_type_and_layout_give_the_same_picture(dtype, scale, layout):
    pixels = np.random.default_rng(0).integers(0, 256, (21, 37, 3))
    write_tiff("a.tif", (pixels * scale).astype(dtype), **layout)
    assert np.array_equal(darkling.load_image("a.tif"), pixels)


def test_what_has_no_data_does_not_count():
    heights = halves(310, 320, np.float32)
    heights[-8:] = -9999
    write_tiff("a.tif", heights[..., None], no_data=b"-9999")
    assert darkling.load_image("a.tif")[0, [0, -1], 0].tolist() == [0, 255]


def test_no_page_band_or_frame_is_dropped(model):
    first, second = Image.new("RGB", (SIDE, SIDE), "red"), Image.new("RGB", (SIDE, SIDE))
    for name in ("pages.tif", "moving.png"):
        first.save(name, save_all=True, append_images=[second])
    write_tiff("bands.tif", np.zeros((8, 8, 5), np.uint8))
    Path("two.pgm").write_bytes(b"P5 1 1 255\nA" * 2)
    for name, cause in {
        "pages.tif": "2 pages",
        "bands.tif": "5 bands",
        "two.pgm": "several",
        "moving.png": "animated",
    }.items():
        with pytest.raises(darkling.Error, match=cause):
            darkling.load_image(name)
    assert [one["frame"] for one in darkling_json("detect", model, "moving.png")] == [0, 1]

    thumbnail = second.resize((8, 8))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    first.save("with-thumbnail.tif", save_all=True, append_images=[thumbnail])
    assert np.array_equal(darkling.load_image("with-thumbnail.tif"), np.array(first))


def test_ink_is_visible_in_files_and_arrays_alike():
    ink = np.dstack([halves(0, 0, np.uint8)] * 3 + [halves(0, 255, np.uint8)])
    palette = Image.fromarray(halves(0, 1, np.uint8)).convert("P")
    palette.putpalette([0, 0, 0, 1, 1, 1])
    palette.save("a.gif", transparency=0)
    cv2.imwrite("deep.png", ink.astype(np.uint16) * 257)
    names = ["a.png", "a.tif", "a.webp"]
    for name in names:
        Image.fromarray(ink).save(name, lossless=True)
    Image.fromarray(ink).convert("LA").save("grey.tif")
    pictures = [*names, "a.gif", "deep.png", "grey.tif", ink, ink / 255, Image.open("a.gif"), Image.open("grey.tif")]
    levels = [mean_level(best[0].score) for best in mean_model().classify_batch(pictures)]
    assert levels == pytest.approx([127.5] * len(pictures), abs=1)


def test_without_a_range_the_pictures_of_a_call_share_one():
    net, pictures = mean_model(), [halves(0, 1000), halves(0, 1030)]
    Path("set").mkdir()
    for number, pixels in enumerate(pictures):
        cv2.imwrite(f"set/{number}.png", pixels)
    assert [
        mean_level(one["classes"][0]["score"]) for one in darkling_json("classify", "mean", "set")
    ] == pytest.approx([31, 32], abs=0.1)
    net.batch_size = 1
    assert [mean_level(best[0].score) for best in net.classify_batch(iter(pictures))] == pytest.approx(
        [31, 32], abs=0.1
    )


def test_every_form_of_a_picture_gets_the_models_range():
    net, pixels = mean_model("value_range=29000,31560"), halves(29500, 30000)
    cv2.imwrite("a.png", pixels)
    cv2.imwrite("colour.png", np.dstack([pixels] * 3))
    forms = ["a.png", Path("a.png").read_bytes(), pixels, pixels.astype(">u2"), pixels / 1, Image.open("colour.png")]
    forms += [Image.open("a.png"), Image.open("a.png").convert("I"), Image.fromarray(pixels.astype(np.float32))]
    assert [mean_level(best[0].score) for best in net.classify_batch(forms)] == pytest.approx(
        [75] * len(forms), abs=0.1
    )
    run("ffmpeg", "-i", "a.png", "-c:v", "ffv1", "a.mkv")
    for one in darkling_json("classify", "mean", "a.png", "a.mkv"):
        assert mean_level(one["classes"][0]["score"]) == pytest.approx(75, abs=0.1)
    with pytest.raises(darkling.Error, match="value_range"):
        net.classify(darkling.load_image("a.png")[::2])


def write_thermal_set(folder, ground):
    """Only their level tells the classes apart, so no picture can be judged by itself."""
    for number in range(40):
        kind, rise = ("warm", 1000) if number % 2 else ("cool", 300)
        Path(folder, kind).mkdir(parents=True, exist_ok=True)
        blocks = np.random.default_rng(number).permutation(16).reshape(4, 4) < 8
        cv2.imwrite(
            f"{folder}/{kind}/{number}.png", (ground + rise * np.kron(blocks, np.ones((8, 8)))).astype(np.uint16)
        )


def test_a_model_keeps_the_range_of_its_data():
    write_thermal_set("set", 29000)
    Path("net.cfg").write_text(
        "[net]\nwidth=32\nheight=32\nchannels=1\nbatch=8\nmax_batches=150\nlearning_rate=0.5\n"
        "[avgpool]\n[connected]\noutput=2\nactivation=linear\n[softmax]\n"
    )
    words = [DARKLING, "train", "net.cfg", "--data", "set", "--out", "run", "--no-augment", "--device", "cpu"]
    run(*words, "--steps", 100)
    run(*words, "--resume")
    net = darkling.load("run")
    assert net.value_range == darkling.load("net.cfg", "run/final.weights").value_range == (29000, 30000)
    assert [net.classify(name)[0].label for name in ("set/cool/0.png", "set/warm/1.png")] == ["cool", "warm"]
    net.export("net.onnx")
    metadata = {one.key: one.value for one in onnx.load("net.onnx").metadata_props}
    assert json.loads(metadata["preprocessing"])["value_range"] == [29000, 30000]

    write_thermal_set("warmer", 29100)
    assert (
        darkling.load(darkling.train("warmer", "tuned", weights="run", steps=1).folder).value_range == net.value_range
    )
    write_thermal_set("other", 5000)
    with pytest.raises(darkling.Error, match=re.escape("value_range=5000,6000")):
        darkling.train("other", "blank", weights="run", steps=1)
