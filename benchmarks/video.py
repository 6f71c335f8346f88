"""Frames a second on a 720p video, against `bench`. Usage: python benchmarks/video.py NET.cfg NET.weights PHOTO

It needs the ffmpeg program, which pans over the photo to make the video.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

DARKLING = Path(__file__).resolve().parents[1] / "build/bin/darkling"
ROUNDS = 3


def output_of(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in words], capture_output=True, text=True, check=True)


*model, photo = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    video = Path(folder, "720p.mp4")
    pan = "scale=1600:1000,crop=1280:720:2*n:n,noise=alls=4:allf=t,format=yuv420p"
    output_of(
        "ffmpeg", "-loop", 1, "-i", photo, "-vf", pan, "-frames:v", 150, "-preset", "veryfast", "-b:v", "4M", video
    )
    for _ in range(ROUNDS):
        ceiling = 1000 / json.loads(output_of(DARKLING, "bench", *model, "--seconds", 3, "--json").stdout)["median_ms"]
        rate = float(re.findall(r"frames, ([\d.]+) a second", output_of(DARKLING, "detect", *model, video).stderr)[-1])
        print(f"{rate:.1f} frames a second, against {ceiling:.1f} from bench: {rate / ceiling:.0%}")
