"""What Python adds to a detection. Usage: PYTHONPATH=build/python python benchmarks/python_overhead.py FOLDER PHOTO"""

import ctypes
import statistics
import sys
import time
from pathlib import Path

import darkling

folder, photo = sys.argv[1:]
timer = ctypes.CDLL(str(Path(__file__).resolve().parents[1] / "build/lib/libdetect_timer.so")).seconds_to_detect
timer.restype = ctypes.c_double
model, pixels = darkling.load(folder), darkling.load_image(photo)


def in_python() -> float:
    start = time.perf_counter()
    model.detect(pixels)
    return time.perf_counter() - start


# The two take turns, so that they meet the same noise. Each turn is long enough to warm the caches.
rounds = [
    (
        statistics.median(timer(folder.encode(), photo.encode()) for _ in range(15)),
        statistics.median(in_python() for _ in range(15)),
    )
    for _ in range(60)
]
native = statistics.median(seconds for seconds, _ in rounds)
added = statistics.median(python / own - 1 for own, python in rounds)
print(f"a detection takes {1000 * native:.2f} ms in C++, and Python adds {added:.1%}")
