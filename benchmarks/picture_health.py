"""Whether real footage stays `ok`, and whether faults in it can clear an alert."""

import subprocess
from contextlib import closing
from itertools import takewhile

import numpy as np
from harness import Figure, main

import crowdgauge
from crowdgauge import WatchOptions, watch
from crowdgauge.media.photos import read_rgb
from damaged_video import cut, encode, write_packets
from helpers import whole_frame_scene
from picture_faults import FAULTS, with_clock
from streams import RtspCamera

MALL_FPS = 2
FAULT_S = 6


def healthy(bench):
    mall = bench.data / "mall/frames"
    for source in (mall, bench.data / "video/street.avi", *sorted(bench.data.glob("motion/*.mp4"))):
        low = bench.scratch / f"{source.stem}.mp4"
        given = (
            ["-r", str(MALL_FPS), "-i", mall / "seq_%06d.jpg"] if source == mall else ["-i", source]
        )
        squeeze = ["-an", "-preset", "veryfast", "-crf", "38", "-pix_fmt", "yuv420p", low]
        subprocess.run(["ffmpeg", "-v", "error", *given, *squeeze], check=True)
        for video, label in ((source, "as it is"), (low, "at CRF 38")):
            options = WatchOptions(every_s=0, fps=MALL_FPS)
            are_ok = [seen.status == "ok" for seen in watch(video, options)]
            name = f"{source.relative_to(bench.data)}, {label}: ok, of {len(are_ok)} frames"
            yield Figure(name, 100 * sum(are_ok) / len(are_ok), "%", at_least=99)


def faults(bench):
    """Mall's crowd over a limit, through each fault in turn, and then with its people gone."""
    frames = [read_rgb(path) for path in sorted((bench.data / "mall/frames").iterdir())]
    counter, length = crowdgauge.load(), FAULT_S * MALL_FPS
    crowd = frames[:length]
    limit = 0.8 * min(counter.count(rgb).count for rgb in crowd)
    floor = np.median(frames[::4], axis=0).astype(np.uint8)
    few = np.hstack([floor[:, :440], crowd[0][:, 440:]])
    pictures = crowd * 2 + [fault(rgb) for fault in FAULTS.values() for rgb in crowd]
    pictures += [few] * length + crowd * 2
    thinned_s = len(pictures) / MALL_FPS
    pictures += [np.hstack([floor[:, :560], rgb[:, 560:]]) for rgb in crowd * 2]
    clocked = [with_clock(rgb, number // MALL_FPS % 60) for number, rgb in enumerate(pictures)]
    packets = encode(clocked, rate=MALL_FPS, key_every=4, crf="23")
    keys = slice(-4 * length, -3 * length, 4)
    packets[keys] = map(cut, packets[keys])
    video = write_packets(bench.scratch / "faults.mkv", packets, rate=MALL_FPS, size=(640, 480))
    scene = whole_frame_scene((640, 480), limit_count=limit) | {"alerts": {"early_warning": False}}
    options = WatchOptions(scene=scene)
    with RtspCamera(bench.scratch) as rtsp:
        for source, label in ((video, "file"), (rtsp.url, "RTSP")):
            if source == rtsp.url:
                rtsp.play(video)
            with closing(watch(source, options)) as observations:
                seen = takewhile(lambda one: one.time_s < len(packets) / MALL_FPS, observations)
                cleared_s = [o.time_s for o in seen for a in o.alerts if a.event == "cleared"]
            early = sum(time_s < thinned_s for time_s in cleared_s)
            yield Figure(f"{label}: alerts cleared by a fault", early, at_most=0)
            yield Figure(f"{label}: cleared by the thinning", len(cleared_s) - early, at_least=1)


if __name__ == "__main__":
    main(__doc__, [healthy, faults])
