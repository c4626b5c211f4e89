"""Watch a real RTSP stream that is faster than the counter for 20 minutes."""

import json
import statistics
import subprocess
import time
from datetime import UTC, datetime

import psutil
from harness import Figure, main

from helpers import running
from streams import RtspCamera

MINUTES = 20
FPS = 50


def soak(bench):
    clip = bench.scratch / "street.mp4"
    source = ["-i", bench.data / "video/street.avi", "-an", "-vf", f"fps={FPS},scale=640:360"]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-bf", "0", "-g", "50", clip], check=True)
    delays, sizes, lost = [], [], 0
    with RtspCamera(bench.scratch) as rtsp:
        rtsp.play(clip)
        with running("watch", rtsp.url, "--every", 0, "--format", "jsonl") as watch:
            ends = time.monotonic() + 60 * MINUTES
            for row in map(json.loads, watch.stdout):
                # From the frame leaving the decoder to its row arriving here.
                delays.append(
                    (datetime.now(UTC) - datetime.fromisoformat(row["utc"])).total_seconds()
                )
                sizes.append(psutil.Process(watch.pid).memory_info().rss / 1e6)
                lost += row["status"] != "ok" and len(delays) > 5
                if time.monotonic() > ends:
                    break
    tenth = len(sizes) // 10
    growth = statistics.median(sizes[-tenth:]) - statistics.median(sizes[tenth : 2 * tenth])
    yield Figure(f"frames counted, of {FPS} a second", len(delays) / 60 / MINUTES, at_most=FPS - 1)
    yield Figure("longest delay", max(delays), "s", at_most=1)
    yield Figure("rows without a count", lost, at_most=0)
    yield Figure("memory, last tenth less second tenth", growth, "MB", at_most=10)


if __name__ == "__main__":
    main(__doc__, [soak])
