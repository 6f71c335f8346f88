"""Runs an exported detector with ONNX Runtime alone. Usage: python onnx_detect.py MODEL.onnx PICTURE

Export it with: darkling export MODEL --onnx MODEL.onnx
It prints what `darkling detect --no-tile` finds: each object's class, score, left, top, right and bottom.
"""

import json
import sys

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image, ImageOps

Floats = NDArray[np.floating]
OVERLAP = 0.45

session = onnxruntime.InferenceSession(sys.argv[1])
metadata = session.get_modelmeta().custom_metadata_map
names, wanted, threshold = (json.loads(metadata[key]) for key in ("names", "preprocessing", "threshold"))
if "tile_scale" in wanted:
    sys.exit(
        f"This model takes tiles of a picture, at {wanted['tile_scale']} of its size. `darkling detect` cuts them."
    )


def resized(pixels: Floats, axis: int, length: int) -> Floats:
    """Bilinear, along one axis. As in training, nothing is blurred."""
    old = pixels.shape[axis]
    if "aligned corners" in wanted["resize"]:
        places = np.linspace(0, old - 1, length)
    else:
        places = ((np.arange(length) + 0.5) * old / length - 0.5).clip(0, old - 1)
    low = places.astype(int)
    share = np.expand_dims(places - low, (1 - axis, 2))
    return np.asarray(pixels.take(low, axis) * (1 - share) + pixels.take(low + 1, axis, mode="clip") * share)


def overlaps(box: Floats, others: Floats) -> Floats:
    """IoU, less a penalty for distant centres if the model asks for that."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    iou = shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)
    if "diou_nms_beta" in metadata:
        around = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
        apart = (box[:2] + box[2:] - others[:, :2] - others[:, 2:]) / 2
        iou -= (np.square(apart).sum(1) / np.square(around).sum(1)) ** float(metadata["diou_nms_beta"])
    return np.asarray(iou)


def suppress(boxes: Floats, scores: Floats) -> list[tuple[int, float, Floats]]:
    """Greedy NMS within each class. Then an object keeps only its best class, if the model asks for that."""
    found = []
    for class_id, own in enumerate(scores.T):
        waiting = np.flatnonzero(own > threshold)
        waiting = waiting[np.argsort(-own[waiting])]
        while waiting.size:
            best, waiting = waiting[0], waiting[1:]
            found.append((class_id, own[best], boxes[best]))
            waiting = waiting[overlaps(boxes[best], boxes[waiting]) <= OVERLAP]
    same_object = float(metadata.get("same_object_iou", "inf"))
    kept: list[tuple[int, float, Floats]] = []
    for one in sorted(found, key=lambda one: -one[1]):
        if not kept or overlaps(one[2], np.array([better[2] for better in kept])).max() <= same_object:
            kept.append(one)
    return kept


picture = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("L" if wanted["channels"] == "grey" else "RGB")
size = fitted = np.array([wanted["width"], wanted["height"]])
if wanted["fit"] == "letterbox":
    tighter = np.argmin(size / picture.size)
    fitted = np.array(picture.size) * size[tighter] // picture.size[tighter]
left, top = (size - fitted) // 2
colours = resized(resized(np.atleast_3d(np.asarray(picture)) / 255, 0, fitted[1]), 1, fitted[0])
pixels = np.full((size[1], size[0], colours.shape[2]), wanted["letterbox_fill"], float)
pixels[top : top + fitted[1], left : left + fitted[0]] = colours[..., ::-1] if wanted["channels"] == "BGR" else colours
values = (pixels * wanted["range"][1] - wanted.get("mean", 0)) / wanted.get("std", 1)

results = session.run(None, {"images": values.transpose(2, 0, 1)[None].astype(np.float32)})
outputs = {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}


def as_fractions(edges: Floats) -> Floats:
    return np.asarray((edges - np.tile((size - fitted) / 2, 2)) / np.tile(fitted, 2))


if "detections" in outputs:  # Exported with --nms.
    objects = [(int(row[1]), row[2], as_fractions(row[3:])) for row in outputs["detections"]]
elif "output0" in outputs:  # With --single-output.
    centres, sides, by_class = np.split(outputs["output0"][0].T, [2, 4], axis=1)
    objects = suppress(as_fractions(np.hstack([centres - sides / 2, centres + sides / 2])), by_class)
else:
    objects = suppress(as_fractions(outputs["boxes"][0]), outputs["scores"][0])
for class_id, score, edges in sorted(objects, key=lambda one: -one[1]):
    print(names[class_id], f"{score:.2f}", *(edges.clip(0, 1) * np.tile(picture.size, 2)).round(1))
