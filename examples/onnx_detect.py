"""Runs an exported detector with ONNX Runtime alone. Usage: python onnx_detect.py MODEL.onnx PICTURE

Export it with: darkling export MODEL --onnx MODEL.onnx --nms 0.45
"""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession(sys.argv[1])
metadata = session.get_modelmeta().custom_metadata_map
names, wanted = json.loads(metadata["names"]), json.loads(metadata["preprocessing"])
picture = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")

size = np.array([wanted["width"], wanted["height"]])
fitted = size
if wanted["fit"] == "letterbox":
    fitted = (np.array(picture.size) * min(size / picture.size)).astype(int)
left, top = (size - fitted) // 2
pixels = np.full((size[1], size[0], 3), wanted["letterbox_fill"], np.float32)
# As in training, nothing is blurred, and the corner pixels of the two sizes may have to lie on each other.
ends = 1 if "aligned corners" in wanted["resize"] else 0
across, down = (np.array(picture.size) - ends) / (fitted - ends)
mapping = across, 0, ends * (1 - across) / 2, 0, down, ends * (1 - down) / 2
resized = np.asarray(picture.transform(tuple(fitted), Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR))
pixels[top : top + fitted[1], left : left + fitted[0]] = resized / 255
if wanted["channels"] == "BGR":
    pixels = pixels[..., ::-1]
values = (pixels * wanted["range"][1] - wanted.get("mean", 0)) / wanted.get("std", 1)
images = values.transpose(2, 0, 1)[None].astype(np.float32)

for _, class_id, score, *box in session.run(["detections"], {"images": images})[0]:
    corners = (np.reshape(box, (2, 2)) - (left, top)) / fitted * picture.size
    print(names[int(class_id)], f"{score:.2f}", *corners.clip(0, picture.size).ravel().round(1))
