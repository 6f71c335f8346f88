"""Times a cfg in PyTorch as `darkling bench` times it: with random weights, from the host's memory and back."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

Section = tuple[str, dict[str, str]]
Layer = Callable[[Any, list[Any]], Any]  # From the previous output, and all earlier ones.


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for line in path.read_text().splitlines():
        if line.startswith("["):
            sections.append((line.strip("[] "), {}))
        elif "=" in line and not line.startswith("#"):
            key, value = line.split("=", 1)
            sections[-1][1][key.strip()] = value.strip()
    return sections


class Network:
    """The sections that yolov4-tiny uses. For inference, batch norm counts as folded into the convolutions."""

    def __init__(self, sections: list[Section], training: bool) -> None:
        self.modules = nn.ModuleList()
        self.layers = [self.make_layer(kind, keys, training) for kind, keys in sections]
        self.heads = [index for index, (kind, _) in enumerate(sections) if kind == "yolo"]

    def make_layer(self, kind: str, keys: dict[str, str], training: bool) -> Layer:
        size, stride = int(keys.get("size", 1)), int(keys.get("stride", 1))
        if kind == "route":
            sources = [int(index) for index in keys["layers"].split(",")]
            groups, group = int(keys.get("groups", 1)), int(keys.get("group_id", 0))
            if len(sources) == 1:
                return lambda _, earlier: earlier[sources[0]].chunk(groups, 1)[group]
            return lambda _, earlier: torch.cat([earlier[source] for source in sources], 1)
        if kind == "convolutional":
            normalises = training and keys.get("batch_normalize") == "1"
            module = nn.Sequential(
                nn.LazyConv2d(int(keys["filters"]), size, stride, size // 2, bias=not normalises),
                nn.LazyBatchNorm2d() if normalises else nn.Identity(),
                {"leaky": nn.LeakyReLU(0.1, inplace=True), "linear": nn.Identity()}[keys["activation"]],
            )
        else:
            plain = {
                "maxpool": nn.MaxPool2d(size, stride),
                "upsample": nn.Upsample(None, stride),
                "yolo": nn.Identity(),
            }
            module = plain[kind]
        self.modules.append(module)
        return lambda previous, _: module(previous)

    def __call__(self, value: Any) -> list[Any]:
        earlier: list[Any] = []
        for layer in self.layers:
            earlier.append(value := layer(value, earlier))
        return [earlier[index] for index in self.heads]


def median_milliseconds(step: Callable[[], object], seconds: float) -> float:
    for _ in range(3):
        step()
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cfg", type=Path)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    (_, net), *sections = read_cfg(arguments.cfg)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pictures = torch.rand(arguments.batch, int(net["channels"]), int(net["height"]), int(net["width"]))
    network = Network(sections, arguments.train)
    network(pictures[:1])  # Gives the lazy modules their shapes.
    network.modules.to(device, memory_format=torch.channels_last).train(arguments.train)
    optimiser = torch.optim.SGD(network.modules.parameters(), 1e-8, momentum=0.9, weight_decay=5e-4)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    for mixed in (False, True) if device == "cuda" else (False,):

        def step(mixed: bool = mixed) -> object:
            with torch.set_grad_enabled(arguments.train), torch.autocast(device, enabled=mixed):
                heads = network(pictures.to(device, memory_format=torch.channels_last))
            if not arguments.train:
                return [head.cpu() for head in heads]
            loss = torch.stack([head.float().square().sum() for head in heads]).sum() / 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            return loss.item()

        precision = "autocast" if mixed else "float32"
        print(f"PyTorch {torch.__version__} on {device}, {precision}: {median_milliseconds(step, 2):.2f} ms")


if __name__ == "__main__":
    main()
