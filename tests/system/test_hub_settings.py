"""The variables that downloads honour, against servers on loopback that have no files."""

import contextlib
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import DARKLING, run

TOKEN = "hf_made_up_for_this_test"


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        self.send_response(302 if self.server.moved_to else 404)
        self.send_header("Location", self.server.moved_to)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def recording(moved_to="", tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.requests, server.moved_to = [], moved_to
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def refusal(name="resnet18"):
    return run(DARKLING, "pull", name, status=1).stderr


def test_a_commit_is_asked_for_and_only_the_hub_gets_the_token(monkeypatch):
    with recording() as store, recording(store.url + "/blob") as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("DARKLING_MIRROR", store.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN + "\n")
        assert TOKEN not in refusal() + refusal("yolov4-tiny")
    ((path, authorization),) = hub.requests
    assert re.fullmatch(r"/timm/resnet18\.a1_in1k/resolve/[0-9a-f]{40}/model\.safetensors", path)
    assert authorization == f"Bearer {TOKEN}"
    assert [authorization for _, authorization in store.requests] == [None, None]


def test_offline_asks_nothing_and_takes_no_other_file_from_the_cache(monkeypatch):
    other = Path("hub/models--timm--mobilenetv4_conv_small.e2400_r224_in1k/snapshots/0123/model.safetensors")
    other.parent.mkdir(parents=True)
    other.write_bytes(bytes(15_223_016))
    with recording() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_CACHE", "hub")
        monkeypatch.setenv("HF_HUB_OFFLINE", "True")
        assert "HF_HUB_OFFLINE" in refusal("mobilenetv4")
    assert hub.requests == []


@pytest.mark.parametrize(("variable", "value"), [("SSL_CERT_FILE", "trusted/own.pem"), ("SSL_CERT_DIR", "trusted")])
def test_a_companys_own_certificate_is_trusted_if_it_is_named(monkeypatch, variable, value):
    Path("trusted").mkdir()
    subject = ["-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key",
        "-out",
        "trusted/own.pem",
        *subject,
    )
    run("openssl", "rehash", "trusted")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("trusted/own.pem", "key")
    with recording(tls=tls) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert "certificate" in refusal()
        monkeypatch.setenv(variable, value)
        assert "404" in refusal()
