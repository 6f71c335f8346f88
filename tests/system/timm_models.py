"""Seeded weights for timm's networks. Run this file with timm installed to record what timm makes of them."""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).resolve().parents[1] / "fixtures/timm.json"
MODELS = {
    "mobilenetv4": "mobilenetv4_conv_small.e2400_r224_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
}
KEPT_LOGITS = 40


def seeded_input():
    return np.random.RandomState(0).rand(1, 3, 64, 96).astype(np.float32)


def seeded_weights(shapes):
    random = np.random.RandomState(1)
    tensors = {}
    for name, shape in shapes.items():
        values = random.uniform(-1, 1, shape)
        if len(shape) > 1:
            values *= np.sqrt(4 / np.prod(shape[1:]))
        else:
            values = values / 4 + name.endswith(("weight", "running_var"))
        tensors[name] = values.astype(np.float32)
    return tensors


def record():
    import timm
    import torch

    def logits(model):
        mean, deviation = (torch.tensor(model.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
        outputs = model.eval()((torch.tensor(seeded_input()) - mean) / deviation)
        return [float(f"{value:.7g}") for value in outputs[0, :KEPT_LOGITS].tolist()]

    results = {}
    for name, theirs in MODELS.items():
        model = timm.create_model(theirs, pretrained=True)
        shapes = {key: list(value.shape) for key, value in model.state_dict().items() if value.dim() > 0}
        results[name] = {"shapes": shapes, "published": logits(model)}
        model.load_state_dict({key: torch.tensor(value) for key, value in seeded_weights(shapes).items()}, strict=False)
        results[name]["seeded"] = logits(model)
    RECORD.write_text(json.dumps(results, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record()
