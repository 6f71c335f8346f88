"""`darkling serve`, as its real clients and faulty ones meet it."""

import http.client
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import darkling
import deepstack.core
import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from harness import DARKLING, NAMES, SIDE, darkling_json, run, scene, serving, wait_for
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import InferenceServerException

KEY = "s3+cret"


@pytest.fixture(scope="module")
def server(model, anchor_free_model, tmp_path_factory):
    second = shutil.copytree(anchor_free_model, tmp_path_factory.mktemp("served") / "second")
    with serving(model, second, "--max-body-mb", 2, "--max-megapixels", 1) as process:
        yield process


def ask(server, path, body=None, headers=None, method=None):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        answer = connection.getresponse()
        text = answer.read().decode()
    finally:
        connection.close()
    return answer.status, json.loads(text) if answer.headers["Content-Type"] == "application/json" else text


def begin_upload(server, length):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(f"POST /models/run HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def answer_on(connection):
    with connection:
        answer = http.client.HTTPResponse(connection)
        answer.begin()
        return answer.status, json.loads(answer.read())


def metric(server, name, **labels):
    families = text_string_to_metric_families(ask(server, "/metrics")[1])
    samples = [one for family in families for one in family.samples if one.name == f"darkling_{name}"]
    return sum(one.value for one in samples if labels.items() <= one.labels.items())


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def test_its_own_json_is_that_of_detect(server, model, picture):
    (expected,) = darkling_json("detect", model, picture)
    del expected["image"]
    assert ask(server, "/models/run", picture.read_bytes()) == (200, expected)
    assert (
        ask(server, "/models/run?max_detections=1", picture.read_bytes())[1]["detections"] == expected["detections"][:1]
    )
    assert ask(server, "/models/run?threshold=1", picture.read_bytes())[1]["detections"] == []
    assert [(one["name"], one["classes"]) for one in ask(server, "/models")[1]["models"]] == [
        ("run", NAMES),
        ("second", NAMES),
    ]


@pytest.mark.parametrize("name", ["", "second"])
def test_deepstacks_client(server, model, anchor_free_model, picture, name):
    client = deepstack.core.DeepstackObject("127.0.0.1", server.port, min_confidence=0.3, custom_model=name)
    predictions = client.detect(picture.read_bytes())
    expected = darkling.load(anchor_free_model if name else model).detect(picture, threshold=0.3)
    assert len(predictions) >= 2
    assert [one["label"] for one in predictions] == [one.label for one in expected]
    assert [one["confidence"] for one in predictions] == pytest.approx(expected.scores)
    corners = [[one[key] for key in ("x_min", "y_min", "x_max", "y_max")] for one in predictions]
    assert np.abs(corners - expected.xyxy).max() <= 0.5


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("name", ["run", "second"])
def test_tritons_client_gets_what_the_onnx_export_gives(server, model, anchor_free_model, name, binary):
    darkling.load(model if name == "run" else anchor_free_model).export("net.onnx")
    session = onnxruntime.InferenceSession("net.onnx")
    values = np.random.default_rng(0).random((2, 3, SIDE, SIDE), np.float32)
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        assert (client.is_server_live(), client.is_server_ready()) == (True, True)
        assert (client.is_model_ready(name), client.is_model_ready("other")) == (True, False)
        described = client.get_model_metadata(name)
        assert described["inputs"] == [{"name": "images", "datatype": "FP32", "shape": [-1, 3, SIDE, SIDE]}]
        names = [one["name"] for one in described["outputs"]]
        assert names == [one.name for one in session.get_outputs()]

        images = triton.InferInput("images", list(values.shape), "FP32").set_data_from_numpy(values, binary)
        result = client.infer(name, [images], outputs=[triton.InferRequestedOutput(one, binary) for one in names])
        for output, expected in zip(names, session.run(None, {"images": values}), strict=True):
            np.testing.assert_allclose(result.as_numpy(output), expected, rtol=1e-3, atol=1e-3)
        with pytest.raises(InferenceServerException, match=r"shape must be \[N, 3, 64, 64\]"):
            client.infer(name, [triton.InferInput("images", [3, SIDE, SIDE], "FP32").set_data_from_numpy(values[0])])


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/models/run", b"", 400, "empty"),
        ("/models/run", b"<html>", 400, "picture"),
        ("/models/run", __file__.encode(), 400, "picture"),
        ("/models/run", png(scene(99, 99, []))[:-30], 400, "damaged"),
        ("/models/run", png(scene(1100, 1000, [])), 413, "megapixel"),
        ("/models/run?threshold=high", b"x", 400, "threshold"),
        ("/models/other", b"x", 404, "run, second"),
        ("/models/../../etc/passwd", None, 404, "no route"),
        ("/models/run", None, 405, "POST"),
        ("/v2/models/run/infer", b"{", 400, "not JSON"),
        ("/v2/models/run/infer", b"[" * 100_000, 400, "nested"),
        ("/v2/models/run/infer", b'{"inputs": [3]}', 400, "images"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_told_why(server, path, body, status, words):
    got, answer = ask(server, path, body)
    assert (got, answer["success"]) == (status, False)
    assert words in answer["error"]


def test_a_large_body_is_refused_before_it_is_sent(server):
    status, answer = answer_on(begin_upload(server, 10**12))
    assert status == 413
    assert "2 MB" in answer["error"].replace(".0", "")


def test_each_of_many_clients_gets_its_own_answer(server):
    def width_and_left(number):
        if number % 10 == 0:
            begin_upload(server, 500).close()
        answer = ask(server, "/models/run", png(scene(100 + number, 128, [(0, number // 2, 40, 40)])))[1]
        return answer["width"], answer["detections"][0]["box"][0]

    before = metric(server, "pictures_total", model="run")
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(width_and_left, range(64)))
    assert answers == [(100 + number, pytest.approx(number // 2, abs=10)) for number in range(64)]
    assert metric(server, "pictures_total", model="run") == before + 64
    assert metric(server, "request_seconds_bucket", route="/models/NAME", le="+Inf") >= 64


def test_the_key_guards_all_but_health(model, picture):
    with serving(model, "--api-key", KEY) as server:
        for path in "/", "/metrics", "/models", "/v2", "/v2/models/run", "/v2/models/run/ready", "/nowhere":
            assert ask(server, path)[0] == ask(server, f"{path}?api_key={KEY}x")[0] == 401
            assert ask(server, f"{path}?api_key={KEY}")[0] != 401
        assert ask(server, "/v2/health/live")[0] == ask(server, "/v2/health/ready")[0] == 200
        assert ask(server, "/v2/models/run/infer", b"{}")[0] == 401
        for headers in {"X-API-Key": KEY}, {"Authorization": f"Bearer {KEY}"}:
            assert ask(server, "/models/run", picture.read_bytes(), headers)[0] == 200
        assert len(deepstack.core.DeepstackObject("127.0.0.1", server.port, KEY).detect(picture.read_bytes())) == 2
        with pytest.raises(deepstack.core.DeepstackException, match="401"):
            deepstack.core.DeepstackObject("127.0.0.1", server.port, "wrong").detect(picture.read_bytes())


def test_a_full_queue_refuses_and_sigterm_finishes_what_is_in_hand(model, picture):
    body = picture.read_bytes()
    with serving(model, "--queue", 1) as server:
        slow = begin_upload(server, len(body))
        wait_for(lambda: metric(server, "requests_in_hand") == 1)
        assert answer_on(begin_upload(server, 10))[0] == 503
        server.terminate()
        wait_for(lambda: ask(server, "/v2/health/ready")[0] == 503)
        slow.sendall(body)
        status, answer = answer_on(slow)
        assert (status, len(answer["detections"])) == (200, 2)
        assert server.wait() == 0


def test_it_keeps_to_the_loopback_and_to_a_port_of_its_own(server, model):
    listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert [one[1][:8] for one in listening if one[3] == "0A" and one[1].endswith(f":{server.port:04X}")] == [
        "0100007F"
    ]
    assert "in use" in run(DARKLING, "serve", model, "--port", server.port, status=1).stderr
    assert "two models are named" in run(DARKLING, "serve", model, model, status=1).stderr


def test_it_opens_to_the_network_only_when_told(model):
    assert "--open" in run(DARKLING, "serve", model, "--host", "0.0.0.0", "--port", 0, status=1).stderr
    assert "empty" in run(DARKLING, "serve", model, "--port", 0, status=1, env={"DARKLING_API_KEY": ""}).stderr


def test_frigate_gets_no_more_than_it_can_hold(server, picture):
    def count(query):
        return len(
            ask(server, f"/v1/vision/custom/second?min_confidence=0&nms=1{query}", picture.read_bytes())[1][
                "predictions"
            ]
        )

    assert count("") == 20 < count("&max_detections=99")


def test_python_serves_too(model, picture):
    with darkling.Server({"squares": darkling.load(model)}, port=0) as server:
        assert len(ask(server, "/models/squares", picture.read_bytes())[1]["detections"]) == 2
    with pytest.raises(ConnectionRefusedError):
        ask(server, "/models")
