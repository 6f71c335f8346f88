"""Times a cfg in PyTorch at its best, as `darkling bench` times it: with random weights, from the host and back.

On a GPU that is in 16 bits with channels last, cuDNN's timed algorithms, bytes from pinned memory, and a CUDA graph.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

Section = tuple[str, dict[str, str]]
Layer = Callable[[Any, list[Any]], Any]  # From the previous output, and all earlier ones.
ACTIVATIONS = {
    "leaky": nn.LeakyReLU(0.1, inplace=True),
    "relu": nn.ReLU(inplace=True),
    "swish": nn.SiLU(inplace=True),
    "mish": nn.Mish(inplace=True),
    "linear": nn.Identity(),
}
ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for line in path.read_text().splitlines():
        if line.startswith("["):
            sections.append((line.strip("[] "), {}))
        elif "=" in line and not line.startswith("#"):
            key, value = line.split("=", 1)
            sections[-1][1][key.strip()] = value.strip()
    return sections


def numbers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


class Network:
    """The sections of the default detector and of yolov4. For inference, batch norm counts as folded."""

    def __init__(self, sections: list[Section], training: bool) -> None:
        self.modules = nn.ModuleList()
        self.layers = [self.make_layer(kind, keys, training) for kind, keys in sections]
        self.heads = [index for index, (kind, _) in enumerate(sections) if kind == "yolo"]
        self.heads += [index for kind, keys in sections if kind == "boxes" for index in numbers(keys["layers"])]

    def make_layer(self, kind: str, keys: dict[str, str], training: bool) -> Layer:
        size, stride, groups = (int(keys.get(key, 1)) for key in ("size", "stride", "groups"))
        if kind == "route":
            sources, group = numbers(keys["layers"]), int(keys.get("group_id", 0))
            if len(sources) == 1:
                return lambda _, earlier: earlier[sources[0]].chunk(groups, 1)[group]
            return lambda _, earlier: torch.cat([earlier[source] for source in sources], 1)
        if kind == "shortcut":
            return lambda previous, earlier: previous + earlier[int(keys["from"])]
        if kind == "convolutional":
            normalises = training and keys.get("batch_normalize") == "1"
            padding = int(keys.get("padding", size // 2))
            module = nn.Sequential(
                nn.LazyConv2d(int(keys["filters"]), size, stride, padding, groups=groups, bias=not normalises),
                nn.LazyBatchNorm2d() if normalises else nn.Identity(),
                ACTIVATIONS[keys["activation"]],
            )
        else:
            plain = {
                "maxpool": nn.MaxPool2d(size, stride, (size - 1) // 2),
                "upsample": nn.Upsample(None, stride),
                "yolo": nn.Identity(),
                "boxes": nn.Identity(),
            }
            module = plain[kind]
        self.modules.append(module)
        return lambda previous, _: module(previous)

    def __call__(self, value: Any) -> list[Any]:
        earlier: list[Any] = []
        for layer in self.layers:
            earlier.append(value := layer(value, earlier))
        return [earlier[index] for index in self.heads]


def as_graph(work: Callable[[], list[Any]]) -> Callable[[], list[Any]]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = work()

    def replay() -> list[Any]:
        graph.replay()
        return results

    return replay


def median_milliseconds(cfg: Path, batch: int, training: bool) -> float:
    (_, net), *sections = read_cfg(cfg)
    pictures = torch.randint(
        256, (batch, int(net["height"]), int(net["width"]), int(net["channels"])), dtype=torch.uint8
    )
    network = Network(sections, training)
    network(pictures[:1].permute(0, 3, 1, 2).float())  # Gives the lazy modules their shapes.
    stored = torch.float16 if ON_GPU and not training else torch.float32
    network.modules.to(DEVICE, stored, memory_format=torch.channels_last).train(training)
    optimiser = torch.optim.SGD(network.modules.parameters(), 1e-8, momentum=0.9, weight_decay=5e-4, foreach=True)
    given = pictures.to(DEVICE)

    def work() -> list[Any]:
        with torch.set_grad_enabled(training), torch.autocast(DEVICE, enabled=ON_GPU and training, cache_enabled=False):
            heads = network(given.permute(0, 3, 1, 2).to(stored) / 255)
        if not training:
            return heads
        loss = torch.stack([head.float().square().mean() for head in heads]).sum()
        optimiser.zero_grad(set_to_none=True)
        loss.backward()
        optimiser.step()
        return [loss.detach()]

    step = as_graph(work) if ON_GPU else work
    pictures = pictures.pin_memory() if ON_GPU else pictures
    fetched = [torch.empty_like(result, device="cpu", pin_memory=ON_GPU) for result in step()]
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        start = time.perf_counter()
        given.copy_(pictures, non_blocking=True)
        for room, result in zip(fetched, step(), strict=True):
            room.copy_(result)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cfg", type=Path)
    parser.add_argument("--batch", type=int, default=32)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Lazy modules")
    torch.backends.cudnn.benchmark = True
    for batch, training in (1, False), (arguments.batch, False), (arguments.batch, True):
        job = "a training step" if training else "inference"
        milliseconds = median_milliseconds(arguments.cfg, batch, training)
        print(f"PyTorch {torch.__version__} on {DEVICE}, {job} at batch {batch}: {milliseconds:.2f} ms", flush=True)


if __name__ == "__main__":
    main()
