"""`darkling serve` against `detect` and against FastAPI with ONNX Runtime, on 640x480 JPEGs from 16 clients.

Usage: python benchmarks/serving/race.py MODEL PHOTOS [--soak REQUESTS] [--size WxH], with requirements.txt installed.
--soak sends so many requests instead, a tenth of them malformed or cut off, while 100 more clients send a byte a
second, and checks each answer and the memory.
"""

import argparse
import contextlib
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

DARKLING = Path(__file__).resolve().parents[2] / "build/bin/darkling"
CLIENTS = 16
SLOW_CLIENTS = 100
PICTURES = 500
ROUNDS = 3


@contextlib.contextmanager
def server(*words: str | Path) -> Iterator[tuple[int, int]]:
    """Gives its port and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*words, "--port", str(port)], cwd=Path(__file__).parent) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()


def post(connection: http.client.HTTPConnection, body: bytes) -> tuple[int, bytes]:
    connection.request("POST", route, body)
    answer = connection.getresponse()
    return answer.status, answer.read()


def share_out(port: int, count: int, send: Callable[[http.client.HTTPConnection, int], None]) -> None:
    numbers = iter(range(count))

    def client(_: int) -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for number in numbers:
                send(connection, number)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def send_picture(connection: http.client.HTTPConnection, number: int) -> None:
    assert post(connection, bodies[number % len(bodies)])[0] == 200


def detect(count: int) -> bytes:
    listed = [files[i % len(files)] for i in range(count)]
    return subprocess.check_output([DARKLING, "detect", *model, *listed, "--json", "--quiet"])


def rate_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return PICTURES / (time.perf_counter() - start)


def race(own: int) -> None:
    os.environ["MODEL_ONNX"] = str(files[0].with_suffix(".onnx"))
    subprocess.run([DARKLING, "export", *model, "--onnx", os.environ["MODEL_ONNX"], "--batch", "1"], check=True)
    with server(sys.executable, "-B", "-m", "uvicorn", "fastapi_peer:app", "--log-level", "warning") as (peer, _):
        rounds = [
            (
                rate_of(lambda: share_out(own, PICTURES, send_picture)),
                rate_of(lambda: detect(PICTURES)),
                rate_of(lambda: share_out(peer, PICTURES, send_picture)),
            )
            for _ in range(ROUNDS)
        ]
    for column, name in enumerate(["serve", "detect", "FastAPI"]):
        ratio = statistics.median(one[0] / one[column] for one in rounds)
        print(f"{name}: {statistics.median(one[column] for one in rounds):.0f} a second; serve has {ratio:.2f} of that")


def drip(port: int) -> None:
    """Keeps connections that never finish their headers or their bodies, and renews those that are cut off."""
    body_start = f"POST {route} HTTP/1.1\r\nContent-Length: 99999\r\n\r\n".encode()
    starts = [body_start if number % 5 == 0 else b"GET / HTTP/1.1\r\nX: " for number in range(SLOW_CLIENTS)]
    links: dict[int, socket.socket] = {}
    while True:
        for number, start in enumerate(starts):
            try:
                if number not in links:
                    links[number] = socket.create_connection(("127.0.0.1", port))
                    links[number].sendall(start)
                links[number].send(b"a")
            except OSError:
                if link := links.pop(number, None):
                    link.close()
        time.sleep(1)


def soak(port: int, process: int, count: int) -> None:
    right = [json.loads(line)["detections"] for line in detect(len(files)).splitlines()]

    def send(connection: http.client.HTTPConnection, number: int) -> None:
        which = number // 3 % len(bodies)
        body = bodies[which]
        if number % 10 != 9:
            assert json.loads(post(connection, body)[1])["detections"] == right[which]
        elif number % 40 < 20:
            assert post(connection, body[: len(body) // 2] if number % 40 < 10 else body[::-1])[0] == 400
        else:
            head = f"POST {route} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            with socket.create_connection(("127.0.0.1", port)) as cut:
                cut.sendall((head + body)[: number % len(body)] if number % 40 < 30 else body[:999])

    threading.Thread(target=drip, args=[port], daemon=True).start()
    for done in range(count // 10, count + 1, count // 10):
        share_out(port, count // 10, send)
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        print(f"{done} answered rightly; {pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB", flush=True)


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("model", type=os.path.abspath)
parser.add_argument("photos", type=Path)
parser.add_argument("--soak", type=int)
parser.add_argument("--size")
arguments = parser.parse_args()
model = [arguments.model, *(["--size", arguments.size] if arguments.size else [])]
route = f"/models/{Path(arguments.model).name}"
with tempfile.TemporaryDirectory() as folder, server(DARKLING, "serve", *model) as (port, process):
    files = []
    for photo in sorted(arguments.photos.rglob("*.jpg")):
        if (pixels := cv2.imread(str(photo))) is not None:
            files.append(Path(folder, photo.name))
            cv2.imwrite(str(files[-1]), cv2.resize(pixels, (640, 480)), [cv2.IMWRITE_JPEG_QUALITY, 85])
    bodies = [file.read_bytes() for file in files]
    soak(port, process, arguments.soak) if arguments.soak else race(port)
