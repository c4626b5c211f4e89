"""Speed and memory for photos, through the command and the Python API."""

import cProfile
import json
import pstats
import resource
import statistics
import struct
import time
from functools import partial

import numpy as np
from harness import Figure, timed
from PIL import Image

import crowdgauge
from crowdgauge.counting.model_file import find_model
from crowdgauge.counting.runtime import Network
from crowdgauge.media.photos import read_rgb
from crowdgauge.reporting.overlay import draw_overlay, jpeg

PEER_RATIOS = {"fast": 100, "accurate": 10}


def median_ms(call, repeats):
    call()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def peer(bench):
    """The whole command against the bare forward pass of lwcc's DM-Count, with random weights."""
    import torch
    from lwcc.models import DMCount

    from crowdgauge.training.networks import build_network
    from crowdgauge.training.recipe import load_recipe

    pixels, photos = torch.rand(1, 3, 768, 1024), bench.photos()
    dm_count = DMCount.VGG(DMCount.make_layers(DMCount.cfg["E"])).eval()
    with torch.no_grad():
        peer_ms = median_ms(partial(dm_count, pixels), 3)
    yield Figure("DM-Count, forward pass at 1024×768", peer_ms, "ms")
    for model in bench.models:
        ms = 1000 * timed("count", photos[0].parent, "--model", model).seconds / len(photos)
        yield Figure(f"{model}: whole command, per Part B photo", ms, "ms")
        yield Figure(f"{model}: against DM-Count", peer_ms / ms, "×", PEER_RATIOS.get(model))
        network = build_network(load_recipe(model).network, pretrained=False).eval()
        with torch.no_grad():
            gain = peer_ms / median_ms(partial(network, pixels), 3)
        yield Figure(f"{model}: of which the network, both in PyTorch", gain, "×")


def start_up(bench):
    seconds = statistics.median(timed("count", photo).seconds for photo in bench.photos()[:5])
    yield Figure("process start to the first count", seconds, "s", at_most=0.8)


def python_api(bench):
    photos = bench.photos()[:30]
    for model in bench.models:
        counter, started = crowdgauge.load(model), time.perf_counter()
        for photo in photos:
            counter.count(photo)
        ms = 1000 * (time.perf_counter() - started) / len(photos)
        yield Figure(f"{model}: counter.count(path), one at a time", ms, "ms")


def stages(bench):
    """Where one core's time goes, and how near the network runs to the core's 8-bit peak."""
    counter, photos = crowdgauge.load(threads=1), bench.photos()[:30]
    with cProfile.Profile() as profile:
        for photo in photos:
            rgb = read_rgb(photo)
            estimate = counter.count(rgb)
            assert len(estimate.points_xy) == round(estimate.count)
            jpeg(draw_overlay(rgb, crowdgauge.Survey(estimate)))
    ms = dict.fromkeys(
        "read_rgb read_at_best_scales run_tiled head_points draw_overlay jpeg".split(), 0
    )
    for (file, _, name), timing in pstats.Stats(profile).stats.items():
        if name in ms and "crowdgauge" in file:
            ms[name] = 1000 * timing[3] / len(photos)
    yield Figure("one core: decoding", ms["read_rgb"], "ms")
    yield Figure(
        "one core: scale choice and blending", ms["read_at_best_scales"] - ms["run_tiled"], "ms"
    )
    yield Figure("one core: network", ms["run_tiled"], "ms")
    yield Figure("one core: points", ms["head_points"], "ms")
    yield Figure("one core: drawing and JPEG", ms["draw_overlay"] + ms["jpeg"], "ms")
    rate = _network_operations() / median_ms(partial(Network(find_model("fast"), 1).run, rgb), 10)
    yield Figure("fast: network against one wide 8-bit convolution", 100 * rate / _peak(), "%")


def _network_operations():
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from crowdgauge.training.networks import build_network
    from crowdgauge.training.recipe import load_recipe

    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        build_network(load_recipe("fast").network, pretrained=False)(torch.rand(1, 3, 768, 1024))
    return counter.get_total_flops()


def _peak(channels=256, side=96):
    """Operations per millisecond on the shape that suits the runtime's kernels best."""
    import onnx
    import onnxruntime

    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 20]>
        peak (uint8[1, {side}, {side}, {channels}] x) => (uint8[1, {side}, {side}, {channels}] y)
        <float s = {{1}}, uint8 z = {{0}}, int8 wz = {{0}}> {{
            a = Transpose<perm = [0, 3, 1, 2]>(x)
            b = QLinearConv<pads = [1, 1, 1, 1]>(a, s, z, w, s, wz, s, z)
            y = Transpose<perm = [0, 2, 3, 1]>(b)
        }}""")
    kernel = np.ones((channels, channels, 3, 3), np.int8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "w"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    content, providers = model.SerializeToString(), ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(content, options, providers)
    feed = {"x": np.ones((1, side, side, channels), np.uint8)}
    return 2 * kernel.size * side**2 / median_ms(partial(session.run, None, feed), 10)


def join_photos(photos, across, down):
    sheet = Image.new("RGB", (1024 * across, 768 * down))
    for number, photo in enumerate(photos[: across * down]):
        sheet.paste(Image.open(photo), (1024 * (number % across), 768 * (number // across)))
    return sheet


def large(bench):
    sheet, phone, bomb = (bench.scratch / name for name in ("sheet.jpg", "phone.jpg", "bomb.bmp"))
    join_photos(bench.photos(), 16, 8).save(sheet, quality=92)
    Image.open(bench.photos()[0]).resize((5600, 4200)).save(phone, quality=92)
    yield Figure("24 MP photo with large heads", timed("count", phone).seconds, "s")
    album = timed("count", bench.folder_of("album", [phone], 40))
    yield Figure("40 of them, each", 1000 * album.seconds / 40, "ms")
    for model in bench.models:
        run = timed("count", sheet, "--model", model, "--points", "--out", bench.scratch / model)
        yield Figure(f"{model}: 100 MP of small heads, with --points --out", run.seconds, "s")
        yield Figure(f"{model}: its memory", run.peak_mb, "MB", at_most=1500)

    Image.new("RGB", (1, 1)).save(bomb)
    content = bomb.read_bytes()
    bomb.write_bytes(content[:18] + struct.pack("<ii", 40_000, 40_000) + content[26:])
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (10**9, 10**9))
    refusal = timed("count", bomb, status=1, preexec_fn=cap)
    assert "limit of" in refusal.output
    yield Figure("refusing 1,600 MP under a 1 GB cap", refusal.seconds, "s", at_most=1)


def scaling(bench):
    def resized(width, photos):
        for photo in photos:
            path = bench.scratch / f"{width}-{photo.name}"
            Image.open(photo).resize((width, width * 3 // 4)).save(path)
            yield path

    photos = bench.photos()[:40]
    vga = list(resized(640, photos))
    few, many = (timed("count", bench.folder_of(f"{n}", vga, n)) for n in (1000, 10_000))
    yield Figure("10,000 VGA photos", many.seconds, "s")
    yield Figure("against 1,000: time", many.seconds / few.seconds, "×", at_most=11)
    yield Figure("against 1,000: memory", many.peak_mb / few.peak_mb, "×", at_most=1.15)

    def pixel_rate(name, files):
        run = timed("count", bench.folder_of(name, files, 200), "--format", "json")
        return sum(row["width"] * row["height"] for row in json.loads(run.output)) / run.seconds

    widths = np.random.default_rng(0).integers(400, 2000, len(photos))
    mixed = [
        next(resized(int(width), [photo])) for width, photo in zip(widths, photos, strict=True)
    ]
    ratio = pixel_rate("mixed", mixed) / pixel_rate("uniform", photos)
    yield Figure("pixel rate of mixed sizes against uniform", 100 * ratio, "%", at_least=80)


def evaluation(bench):
    run = timed("evaluate", bench.part("B"), "--split", "val")
    yield Figure("evaluate, 80 photos", run.seconds, "s")


def training(bench):
    arguments = bench.part("B"), "--from", "fast", "--steps", 100, "--no-hold-out"
    run = timed("train", *arguments, "--out", bench.scratch, "--format", "json")
    seconds = 60 * json.loads(run.output)["minutes"]
    yield Figure("fine-tuning fast, patches of 256 px", 800 / seconds, "a second")
    yield Figure("its memory", run.peak_mb, "MB")
