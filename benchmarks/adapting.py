"""Adapting the Mall camera through the service, with its true labels standing in for the user."""

import json
from statistics import fmean

import httpx
import numpy as np
import psutil
from harness import Figure, main, timed
from PIL import Image

import crowdgauge
from crowdgauge.adapting.corrections import FactorFinder
from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.datasets.samples import Sample
from crowdgauge.evaluation.scoring import score_samples
from crowdgauge.media.photos import read_rgb
from crowdgauge.scene.scene import load_scene
from helpers import serving, wait_for, write_json
from streams import SnapshotCamera

STEPS = 600
TAKEN, LATER = slice(0, 80, 2), slice(80, 120)
DENSE_PHOTOS = 20
ZONES = [
    {"name": name, "polygon": [[0, top], [640, top], [640, bottom], [0, bottom]]}
    for name, top, bottom in (("far", 0, 100), ("near", 100, 480))
]


def journey(bench):
    samples = read_dataset(bench.data / "mall/heads.csv").samples
    write_json(bench.scratch / "mall.json", {"image_size": [640, 480], "zones": ZONES})
    with SnapshotCamera(bench.scratch / "snapshots") as camera:
        source = camera.show(read_rgb(samples[0].image_path))
        entry = {"name": "mall", "source": source, "scene": "mall.json", "every_s": 0.5}
        cameras = write_json(bench.scratch / "cameras.json", {"cameras": [entry]})
        with (
            serving("--cameras", cameras, "--token", "t") as server,
            httpx.Client(base_url=f"{server.url}/v1", timeout=300) as client,
        ):
            client.headers["Authorization"] = "Bearer t"
            yield from _take_and_check(client, camera, samples[TAKEN])
            yield from _factors(client)
            yield from _fine_tune(client, psutil.Process(server.pid))
    entry = json.loads(cameras.read_text())["cameras"][0]
    adapted, scene = bench.scratch / entry["model"], bench.scratch / entry["scene"]
    yield from _compare(bench, "frames 81-120", samples[LATER], adapted, "--scene", scene)
    dense = read_dataset(bench.part("A")).split("val")[:DENSE_PHOTOS]
    yield from _compare(bench, "dense crowds", dense, adapted)


def poor_picture(bench):
    """Mall at a quarter of its width, where the model misses people steadily."""
    samples = []
    for sample in read_dataset(bench.data / "mall/heads.csv").samples:
        Image.open(sample.image_path).reduce(4).save(path := bench.scratch / sample.image_path.name)
        samples.append(Sample(path, sample.points_xy / 4))
    scene = load_scene({"image_size": [640, 480], "zones": ZONES})
    findings = FactorFinder().findings(crowdgauge.load(), scene, samples[TAKEN])
    later = [score.zones for score in score_samples("fast", samples[LATER], scene=scene)]
    for zones, (name, found) in zip(zip(*later, strict=True), findings.items(), strict=True):
        yield Figure(f"small, zone {name}, frames 81-120: MAE", fmean(abs(z.error) for z in zones))
        if found.factor:
            errors = (abs(found.factor * z.count - z.true_count) for z in zones)
            yield Figure(f"with the factor {found.factor}", fmean(errors))
            yield Figure("as the page foretold", found.corrected_mae)


def _ask(client, method, rest, **options):
    return client.request(method, f"adapting/mall/{rest}", **options).raise_for_status().json()


def _take_and_check(client, camera, samples):
    def is_showing(rgb):
        answer = client.get("cameras/mall/frame.jpg")
        return answer.is_success and (abs(read_rgb(answer.content) - 1.0 * rgb) > 40).mean() < 1e-3

    for sample in samples:
        camera.show(rgb := read_rgb(sample.image_path))
        wait_for(lambda rgb=rgb: is_showing(rgb), pause_s=0.3)
        frame = _ask(client, "POST", "frames", json={})["frames"][-1]
        labels = {"points": np.clip(sample.points_xy, 0, (640, 480)).tolist(), "state": "checked"}
        _ask(client, "PUT", f"frames/{frame['id']}/labels", json=labels)
    yield Figure(f"heads in {len(samples)} checked frames", sum(len(s.points_xy) for s in samples))


def _factors(client):
    for zone in _ask(client, "GET", "corrections"):
        name = f"zone {zone['zone']}, checked frames"
        yield Figure(f"{name}: MAE", zone["mae"])
        if zone["corrected_mae"]:
            factor = f"the factor {zone['factor']}" if zone["factor"] else "a factor not offered"
            yield Figure(f"{name}: held-out MAE with {factor}", zone["corrected_mae"])
        if zone["factor"]:
            _ask(client, "PUT", "corrections", params={"zone": zone["zone"]})


def _fine_tune(client, service):
    _ask(client, "POST", "runs", json={"steps": STEPS})
    were_behind = []

    def finished():
        were_behind.append(client.get("cameras").json()[0]["is_behind"])
        run = _ask(client, "GET", "state")["runs"][0]
        return run["status"] != "running" and run

    run = wait_for(finished, 7200, 2)
    assert run["result"], run["error"]
    wait_for(lambda: not service.children())
    times = service.cpu_times()
    yield Figure(f"{STEPS} steps", (times.children_user + times.children_system) / 60, "core-min")
    yield Figure("times that watching was behind meanwhile", sum(were_behind), at_most=0)
    yield from _errors("held out in the page", run["result"]["before"], run["result"]["after"])
    _ask(client, "PUT", "model", json={"run": run["id"]})


def _compare(bench, name, samples, adapted, *options):
    """With a scene, `fast` has the factors that it was offered."""
    rows = (f"{s.image_path},{x:.2f},{y:.2f}\n" for s in samples for x, y in s.points_xy)
    (labels := bench.scratch / "later.csv").write_text("image,x,y\n" + "".join(rows))
    models = "--model", "fast", "--model", adapted
    result = timed("evaluate", labels, *models, *options, "--format", "json")
    yield from _errors(name, *json.loads(result.output))


def _errors(name, before, after):
    for key in ("mae", "bias", "range_coverage"):
        yield Figure(f"{name}: {key} before", before[key])
        yield Figure(f"{name}: {key} after", after[key])
    yield Figure(f"{name}: p-value", after["p_value"])
    for old, new in zip(before.get("zones", ()), after.get("zones", ()), strict=True):
        yield Figure(f"{name}, zone {old['name']}: mae before", old["mae"])
        yield Figure(f"{name}, zone {old['name']}: mae after", new["mae"])


if __name__ == "__main__":
    main(__doc__, [journey, poor_picture])
