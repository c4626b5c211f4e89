"""How near a total comes to the count of the whole photo that its pictures were cut from.

    python benchmarks/totals.py [PHOTOS]

Needs CROWDGAUGE_DATA. Exits with 1 where a kind of input is, on average, over the target.
"""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import crowdgauge
from crowdgauge.media.photos import read_rgb
from crowdgauge.totals.total import total
from helpers import write_video
from sweeps import pan, shot

TARGET = 0.07


def inputs(rgb, rng, folder):
    def varied(*boxes):
        return [shot(rgb, box, rng.uniform(0.85, 1.6), rng.uniform(0.55, 1.35)) for box in boxes]

    thirds = (0, 0, 0.46, 1), (0.27, 0, 0.73, 1), (0.54, 0, 1, 1)
    quarters = [
        (x, y, x + 0.6, y + 0.6)
        for x, y in rng.permutation(np.indices((2, 2)).T.reshape(4, 2) * 0.4)
    ]
    yield "three crops", [shot(rgb, box) for box in thirds]
    yield "three crops, other zooms and exposures", varied(*thirds)
    yield "four corners, shuffled, the same", varied(*quarters)
    yield "a wide shot and a close-up", [rgb, shot(rgb, (0.3, 0.3, 0.65, 0.65), 2.0, 0.8)]
    yield "a pan", write_video(folder / "a.mp4", pan(rgb, 0.4, np.linspace(0, 1, 30)), crf="20")
    there_and_back = np.interp(range(45), (0, 12, 36, 44), (0.5, 0, 1, 0.7))
    yield (
        "a pan, there and back",
        write_video(folder / "b.mp4", pan(rgb, 0.4, there_and_back), crf="20"),
    )


def main(photos=8):
    data, counter = Path(os.environ["CROWDGAUGE_DATA"]), crowdgauge.load(threads=1)
    cv2.setNumThreads(1)
    # Training photos will do: a total is compared with the same model's count, not with labels.
    paths = [
        data / f"ShanghaiTech/part_{'AB'[n % 2]}_final/train_data/images/IMG_{25 * n + 10}.jpg"
        for n in range(photos)
    ]
    errors, seconds, rng = defaultdict(list), defaultdict(list), np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for rgb in map(read_rgb, paths):
            whole = counter.count(rgb).count
            for kind, pictures in inputs(rgb, rng, Path(folder)):
                start = time.process_time()
                errors[kind].append(total(pictures, counter).count / whole - 1)
                seconds[kind].append(time.process_time() - start)
    print("| input | mean error | worst | within 7% | CPU seconds |\n|---|---|---|---|---|")
    for kind, found in errors.items():
        sizes = np.abs(found)
        print(
            f"| {kind} | {sizes.mean():.1%} | {found[sizes.argmax()]:+.1%} "
            f"| {(sizes <= TARGET).sum()} of {len(sizes)} | {np.mean(seconds[kind]):.1f} |"
        )
    return any(np.abs(found).mean() > TARGET for found in errors.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
