"""libdarknet.so, as each fork's clients call it."""

import json
from ctypes import POINTER, c_char_p, c_float, c_int, c_longlong, c_void_p, sizeof
from pathlib import Path

import cv2
import numpy as np
import pytest
from darknet_client import LIBRARIES, AlexeyabDetection, Client, Floats, Image, Metadata, OriginalDetection, Pair
from harness import NAMES, RECORDINGS, ROOT, centre, darkling_json, needs_recordings, resident_megabytes, run, scene

BOTH = """cuda_set_device do_nms_obj do_nms_sort free_detections free_image free_ptrs get_metadata get_network_boxes
    letterbox_image load_image_color load_network make_image make_network_boxes network_height network_predict_image
    network_width reset_rnn rgbgr_image crop_image resize_image resize_min set_batch_network top_k"""
OWN = {
    "original": "network_predict free_network",
    "alexeyab": """copy_image_from_bytes free_batch_detections free_network_ptr init_cpu load_network_custom
        network_predict_batch network_predict_image_letterbox network_predict_ptr diounms_sort detection_to_json""",
}
each_fork = pytest.mark.parametrize("fork", LIBRARIES)


def load(client, model):
    return client.load_network(bytes(model / "model.cfg"), bytes(model / "final.weights"), 0)


def c_client(fork, *files):
    include, folder = ROOT / "compat/library" / fork, LIBRARIES[fork].parent
    flags = ["-std=c99", "-Wall", "-Werror", f"-D{fork.upper()}", f"-I{include}", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    if not Path("client").exists():
        run("cc", Path(__file__).with_name("darknet_client.c"), *flags, "-ldarknet", "-o", "client")
    return sorted(tuple(map(float, line.split())) for line in run("./client", *files).stdout.splitlines())


def rows_of(result):
    return sorted((one["class_id"], one["score"], *centre(one["box"]), *one["box"][2:]) for one in result["detections"])


@each_fork
def test_it_exports_darknets_symbols_and_no_others(fork):
    listed = run("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARIES[fork]).stdout
    assert set(listed.split()) == {*BOTH.split(), *OWN[fork].split()}
    assert (sizeof(OriginalDetection), sizeof(AlexeyabDetection)) == (48, 88)


@each_fork
def test_each_fork_fits_pictures_in_its_own_way(fork, model):
    cv2.imwrite("wide.png", scene(128, 100, [(0, 10, 14, 34), (1, 76, 50, 34)]))
    client = Client(fork)
    net, image = load(client, model), client.load_image(b"wide.png", 0, 0)
    (own,) = darkling_json("detect", model, "wide.png", "--letterbox" if client.is_original else "--stretch")
    assert len(own["detections"]) >= 2
    assert np.array(client.detect(net, image)) == pytest.approx(np.array(rows_of(own)), abs=0.01)
    assert {row[0] for row in client.detect(net, image, client.nms_obj)} == {0, 1}


@each_fork
def test_a_c_program_builds_against_the_header(fork, model, picture):
    (own,) = darkling_json("detect", model, picture)
    rows = c_client(fork, model / "model.cfg", model / "final.weights", picture)
    assert np.array(rows) == pytest.approx(np.array(rows_of(own)), abs=0.01)


@each_fork
def test_failures_return_and_say_why(fork, capfd):
    client = Client(fork)
    assert client.load_network(b"none.cfg", b"none.weights", 0) is None
    image = client.load_image(b"none.jpg", 0, 0)
    assert not image.data
    assert not client.predict_image(None, image)
    assert client.bind("get_metadata", Metadata, c_char_p)(b"none.data").classes == 0
    errors = capfd.readouterr().err
    assert all(word in errors for word in ("none.cfg", "none.jpg", "the network is null", "none.data"))


@each_fork
def test_memory_is_flat(fork, model, picture):
    client = Client(fork)

    def work(loads):
        for _ in range(loads):
            net, image = load(client, model), client.load_image(bytes(picture), 0, 0)
            for _ in range(100):
                assert len(client.detect(net, image)) == 2
            client.free_image(image)
            client.free_network(net)
        return resident_megabytes()

    warm = work(5)
    assert work(100) - warm < 1


def test_bytes_batches_names_and_json(model, picture):
    client = Client("alexeyab")
    net = client.bind("load_network_custom", c_void_p, c_char_p, c_char_p, c_int, c_int)(
        bytes(model / "model.cfg"), bytes(model / "final.weights"), 0, 2
    )
    image = client.bind("make_image", Image, c_int, c_int, c_int)(128, 128, 3)
    client.bind("copy_image_from_bytes", None, Image, c_char_p)(image, cv2.imread(str(picture)).tobytes())
    client.bind("rgbgr_image", None, Image)(image)
    assert client.detect(net, image) == client.detect(net, client.load_image(bytes(picture), 0, 0))

    batch = np.stack([scene(64, 64, [(kind, 20, 20, 18)])[..., ::-1].transpose(2, 0, 1) for kind in (1, 0)]) / 255
    batch = np.ascontiguousarray(batch, np.float32)
    predict = client.bind(
        "network_predict_batch", POINTER(Pair), c_void_p, Image, *[c_int] * 3, c_float, c_float, c_void_p, c_int, c_int
    )
    pairs = predict(net, Image(64, 64, 3, batch.ctypes.data_as(Floats)), 2, 64, 64, 0.5, 0.5, None, 1, 0)
    Path("obj.data").write_text(f"classes=2\nnames={model}/model.names")
    names = client.bind("get_metadata", Metadata, c_char_p)(b"obj.data").names
    to_json = client.bind("detection_to_json", c_char_p, c_void_p, c_int, c_int, c_void_p, c_longlong, c_char_p)
    assert [
        json.loads(to_json(pair.dets, pair.num, 2, names, 1, None))["objects"][0]["name"] for pair in pairs[:2]
    ] == NAMES[::-1]
    client.bind("free_batch_detections", None, POINTER(Pair), c_int)(pairs, 2)


@needs_recordings
@each_fork
@pytest.mark.parametrize("name", ["yolo-fastest-1.1", "yoloface-500k-v2"])
def test_both_clients_get_the_recorded_detections(fork, name):
    """The margins allow for another JPEG decoder. The recordings were stretched, with the cfg's kind of NMS."""
    folder = RECORDINGS / "models" / name
    cfg, weights, names = (next(folder.glob(f"*.{ending}")) for ending in ("cfg", "weights", "names"))
    client = Client(fork)
    net = client.load_network(bytes(cfg), bytes(weights), 0)
    size = [client.bind(f"network_{side}", c_int, c_void_p)(net) for side in ("width", "height")]
    greedy = (
        None
        if client.is_original
        else client.bind("diounms_sort", None, c_void_p, c_int, c_int, c_float, c_int, c_float)
    )
    for photo, recorded in json.loads((folder / "expected.json").read_text()).items():
        path = RECORDINGS / "datasets/photos" / photo
        scale = np.array(cv2.imread(str(path)).shape[1::-1]) / size
        rows = client.detect(
            net, client.load_image(bytes(path), *size), greedy and (lambda *words: greedy(*words, 1, 0.6))
        )
        through_python = [(k, score, *(np.reshape(box, (2, 2)) * scale).flat) for k, score, *box in rows]
        for got, least in (through_python, 0.29 if greedy else 0.45), (c_client(fork, cfg, weights, path), 0.45):
            for one in recorded:
                box = pytest.approx((*centre(one["box"]), *one["box"][2:]), abs=0.05 * max(one["box"][2:]))
                k = names.read_text().splitlines().index(one["class"])
                alike = [row for row in got if row[0] == k and abs(row[1] - one["score"]) <= 0.04 and row[2:] == box]
                assert alike or one["score"] < least, (photo, one)
            assert sum(row[1] > 0.29 for row in got) <= len(recorded)
