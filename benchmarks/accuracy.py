"""Score finished models. `test_splits` is for reporting only: choose nothing on it."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import stand_ins
from harness import Figure, main, timed
from PIL import Image
from speed_photos import join_photos

import crowdgauge
from crowdgauge.counting.runtime import core_count
from crowdgauge.datasets.recognise import read_dataset

MAE_TARGETS = {
    "fast": {"A": 60, "B": 7.7, "Mall": 3.5},
    "accurate": {"A": 51, "B": 6.3, "Mall": 3},
}
F1_TARGETS = {"accurate": {"A": 0.74, "B": 0.8}}
IN_PART_A = "16,25,28,32,41,46,49"


def count_all(model, photos):
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(crowdgauge.load(model, threads=1).count, photos))


def _evaluated(model, name, path, coverage, width, *options):
    run = timed("evaluate", path, "--model", model, "--format", "json", *options)
    figures, label = json.loads(run.output), f"{model}: {name}"
    yield Figure(f"{label} MAE", figures["mae"], at_most=MAE_TARGETS.get(model, {}).get(name))
    for key in ("mae_low", "mae_high", "rmse", "bias"):
        yield Figure(f"{label} {key}", figures[key])
    yield Figure(f"{label} F1", figures["f1"], at_least=F1_TARGETS.get(model, {}).get(name))
    yield Figure(f"{label} range holds", 100 * figures["range_coverage"], "%", at_least=coverage)
    yield Figure(f"{label} range width", 100 * figures["range_width"], "%", at_most=width)


def test_splits(bench):
    for model in bench.models:
        for letter in "AB":
            yield from _evaluated(model, letter, bench.part(letter), 85, 60)


def unseen_scenes(bench):
    for model in bench.models:
        yield from _evaluated(model, "Mall", bench.data / "mall", 75, 100)
        ucf = bench.data / "UCF_CC_50"
        yield from _evaluated(model, "UCF_CC_50", ucf, 75, 100, "--skip", IN_PART_A)


def nobody(bench):
    plain = [np.full((768, 1024, 3), level, np.uint8) for level in (0, 128, 255)]
    for model in bench.models:
        counts = [e.count for e in count_all(model, (bench.data / "no_people").glob("*.jpg"))]
        yield Figure(f"{model}: no people, mean", np.mean(counts), at_most=1.5)
        yield Figure(f"{model}: no people, worst", max(counts), at_most=10)
        yield Figure(f"{model}: plain", max(e.count for e in count_all(model, plain)), at_most=0.1)


def users_pictures(bench):
    dense, streets = (read_dataset(bench.part(letter)).split("val") for letter in "AB")
    kinds = {
        "CCTV stand-ins": (list(stand_ins.cctv(streets)), 7),
        "close-up stand-ins": (list(stand_ins.close_ups(dense + streets[::2])), 6),
    }
    for model in bench.models:
        for kind, (pictures, target) in kinds.items():
            contents, truths = zip(*pictures, strict=True)
            errors = np.subtract([e.count for e in count_all(model, contents)], truths)
            name = f"{model}: {len(truths)} {kind} of {np.mean(truths):.0f} people, MAE"
            yield Figure(name, np.abs(errors).mean(), at_most=target)


def any_scale(bench):
    photos = [Image.open(p).copy() for p in bench.photos("A")[::12] + bench.photos("B")[::20]]
    streets = bench.photos()[:120]
    for model in bench.models:
        plain = np.array([e.count for e in count_all(model, photos)])
        for factor in (2, 3, 4):
            enlarged = (p.resize((p.width * factor, p.height * factor)) for p in photos)
            change = np.abs([e.count for e in count_all(model, enlarged)] / plain - 1).mean()
            yield Figure(f"{model}: enlarged {factor}×, mean change", 100 * change, "%", at_most=8)
        sheet = crowdgauge.load(model).count(join_photos(streets, 12, 10)).count
        change = sheet / sum(e.count for e in count_all(model, streets)) - 1
        yield Figure(f"{model}: 94 MP sheet against its photos", 100 * change, "%", -8, 8)


if __name__ == "__main__":
    main(__doc__, [test_splits, unseen_scenes, nobody, users_pictures, any_scale])
