"""`darkling label`, and its page's calls."""

import contextlib
import json
import urllib.error
import urllib.request
from pathlib import Path

from harness import DARKLING, start, write_squares


class Server:
    def __init__(self, url):
        self.url = url
        self.address, _, self.key = url.partition("?api_key=")
        self.ids = {name: own for own, name in self.call("set")["pictures"]}

    def ask(self, path, body=None, headers=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, {"X-API-Key": self.key} | (headers or {}))
        try:
            with urllib.request.urlopen(request, timeout=120) as answer:
                return answer.status, json.load(answer)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def call(self, path, body=None):
        status, answer = self.ask(path, body)
        assert status == 200, answer
        return answer

    def labels(self, name):
        return self.call(f"labels?id={self.ids[name]}")

    def save(self, name, shapes, confirmed=True):
        body = {"version": self.labels(name)["version"], "shapes": shapes, "confirmed": confirmed}
        return self.ask(f"labels?id={self.ids[name]}", body)[0]


@contextlib.contextmanager
def labelling(*words, port=0, **options):
    with start(DARKLING, "label", *words, "--port", port, "--json", "--device", "cpu", **options) as process:
        try:
            said = json.loads(process.stdout.readline() or process.stderr.read())
            server = Server(said["url"])
            server.process, server.port, server.folder = process, said["port"], Path(said["folder"])
            yield server
        finally:
            process.terminate()


def bare_squares(folder, count):
    """Gives each picture's class and box, as left, top, width and height in fractions."""
    truth = {}
    for file in write_squares(Path(folder), count, seed=3).glob("*.txt"):
        kind, x, y, width, height = map(float, file.read_text().split())
        truth[f"{file.stem}.png"] = {"class": int(kind), "box": [x - width / 2, y - height / 2, width, height]}
        file.unlink()
    Path(folder, "squares.names").unlink()
    return truth


def numbers_in(path):
    return [[float(word) for word in line.split()] for line in Path(path).read_text().splitlines()]
