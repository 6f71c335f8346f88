"""Usage: python train_and_detect.py LABELLED_FOLDER PICTURE [STEPS]"""

import sys

import darkling


def show(progress: darkling.Progress) -> None:
    if progress.validation:
        print(f"step {progress.step}: {progress.validation}")


data, picture, *steps = sys.argv[1:]
result = darkling.train(data, "runs/example", steps=int(steps[0]) if steps else None, on_progress=show)
detections = darkling.load(result.folder).detect(picture)
for found in detections:
    print(found.label, found.score, found.box)
detections.save("found.jpg")
