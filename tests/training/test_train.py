import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.io import savemat

import crowdgauge
from crowdgauge.counting.model_file import SHIPPED_FOLDER
from helpers import free_port, run, run_json, running, wait_for
from rendered_crowd import PinholeCamera, render, stand_crowd

SMALL = """
extends = "fine-tune"
[patches]
size_px = 96
per_step = 2
[schedule]
optimiser = "muon"
rate_factor = 0.3
starting_share = 0
[export]
precision = "float"
"""


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """Frames of one camera, in which everybody is labelled twice: something new to learn."""
    folder, camera = tmp_path_factory.mktemp("frames"), PinholeCamera(size=(320, 180))
    rows = ["image,x,y"]
    for number in range(8):
        places = stand_crowd(25, seed=number)
        Image.fromarray(render(camera, places, number)).save(folder / f"{number}.png")
        rows += [f"{number}.png,{x:.1f},{y:.1f}" for x, y in camera.heads_in_view(places)] * 2
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "small.toml").write_text(SMALL)
    return folder / "labels.csv"


def fine_tuning(labels, out, steps, recipe=None):
    return (
        "train",
        labels,
        "--from",
        "fast",
        "--recipe",
        recipe or labels.with_name("small.toml"),
        "--steps",
        steps,
        "--out",
        out,
    )


@pytest.fixture(scope="module")
def tuned(labels, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return out, run_json(*fine_tuning(labels, out, 150))


def test_fine_tuning_learns_and_reports_on_a_held_out_block(labels, tuned):
    out, report = tuned
    assert (report["training_images"], report["after"]["images"]) == (6, 2)
    assert report["after"]["mae"] < report["before"]["mae"] / 2
    counter = crowdgauge.load(out / "model.onnx")
    assert counter.count(labels.with_name("7.png")).count == pytest.approx(50, rel=0.3)
    assert counter.info.training["parent_sha256"] == crowdgauge.load().sha256
    assert list((out / "tensorboard").glob("events*"))


def test_a_killed_run_on_a_spreadsheets_copy_of_the_labels_ends_with_the_same_weights(
    labels, tuned, tmp_path
):
    text = labels.read_text().replace(",", ";").replace(".", ",").replace(",png", ".png")
    german = labels.with_name("german.csv")
    german.write_text(text.replace("image;x;y", "Image;X;Y\n;;"), encoding="utf-8-sig")
    with running(*fine_tuning(german, tmp_path, 150)):
        wait_for((tmp_path / "checkpoint.safetensors").exists, 120)
    assert not (tmp_path / "model.onnx").exists()
    assert "Resuming" in run(*fine_tuning(german, tmp_path, 150)).stderr
    unbroken, resumed = (load_file(out / "model.safetensors") for out in (tuned[0], tmp_path))
    assert all(np.array_equal(unbroken[name], resumed[name]) for name in unbroken)


def test_a_run_begun_by_the_first_release_goes_on_with_its_own_recipe(labels, tuned, tmp_path):
    checkpoint = tuned[0] / "checkpoint.safetensors"
    with safe_open(checkpoint, "numpy") as file:
        state = json.loads(file.metadata()["crowdgauge"])
    del state["release"], state["teacher_sha256"], state["recipe"]["loss"]["crowded_from"]
    state["recipe"]["patches"]["grey_share"], state["parent_sha256"] = 0.5, "an older fast"
    save_file(load_file(checkpoint), tmp_path / checkpoint.name, {"crowdgauge": json.dumps(state)})
    assert run_json(*fine_tuning(labels, tmp_path, 152))["steps"] == 152
    record = crowdgauge.load(tmp_path).info.training
    assert (record["recipe"]["patches"]["grey_share"], record["parent"]) == (0.5, None)


def test_an_older_run_takes_the_new_shipped_teacher_openly_and_no_other(labels, tuned, tmp_path):
    checkpoint = tuned[0] / "checkpoint.safetensors"
    with safe_open(checkpoint, "numpy") as file:
        state = json.loads(file.metadata()["crowdgauge"])
    state |= {"version": 1, "release": "0.2.0", "teacher_sha256": "an older fast"}
    state["recipe"]["name"] = "polish"
    save_file(load_file(checkpoint), tmp_path / checkpoint.name, {"crowdgauge": json.dumps(state)})
    again = *fine_tuning(labels, tmp_path, 151, "polish"), "--teacher"
    assert "another teacher" in run(*again, tuned[0], status=1).stderr
    run(*again, "fast")
    record = crowdgauge.load(tmp_path).info.training
    assert record["teacher_sha256"] == crowdgauge.load().sha256
    assert record["earlier_teachers_sha256"] == ["an older fast"]


def test_a_few_steps_of_the_default_recipe_do_not_wreck_the_model(labels, tmp_path):
    (tmp_path / "r.toml").write_text('extends = "fine-tune"\nexport = {precision = "float"}')
    report = run_json(*fine_tuning(labels, tmp_path, 5, tmp_path / "r.toml"))
    assert report["after"]["mae"] < 1.1 * report["before"]["mae"]
    finished = "rejected" if report["kept_starting_model"] else "model"
    name, start = "smooth.1.bias", load_file(SHIPPED_FOLDER / "fast.safetensors")
    learnt = load_file(tmp_path / "checkpoint.safetensors")[f"averaged/{name}"] - start[name]
    kept = load_file(tmp_path / f"{finished}.safetensors")[name] - start[name]
    assert np.abs(kept).sum() == pytest.approx(0.7 * np.abs(learnt).sum(), rel=0.1)


@pytest.mark.parametrize("held_out", ["--hold-out", "--no-hold-out"])
def test_a_worse_model_is_never_handed_over(labels, tmp_path, counter, held_out):
    (tmp_path / "r.toml").write_text(SMALL.replace("rate_factor = 0.3", "rate_factor = 3000"))
    photos = sorted(labels.parent.glob("*.png"))
    rows = [f"{p},{x:.1f},{y:.1f}" for p in photos for x, y in counter.count(p).points_xy]
    labels = tmp_path / "nothing-to-learn.csv"
    labels.write_text("\n".join(["image,x,y", *rows]))
    arguments = *fine_tuning(labels, tmp_path, 4, tmp_path / "r.toml"), held_out
    result = run(*arguments, "--format", "json")
    assert "Training did not help" in result.stderr
    assert json.loads(result.stdout)["kept_starting_model"]
    assert crowdgauge.load(tmp_path).sha256 == counter.sha256
    assert crowdgauge.load(tmp_path / "rejected.onnx").info.training["step"] == 4


def test_accurate_is_trained_further_from_its_8_bit_file_and_exported_in_8_bits(labels, tmp_path):
    (tmp_path / "r.toml").write_text(
        "patches = {size_px = 64, per_step = 1}\nschedule = {rate_factor = 1e-6}"
    )
    arguments = "--from", "accurate", "--recipe", tmp_path / "r.toml", "--steps", 1
    report = run_json("train", labels, *arguments, "--out", tmp_path)
    trained = tmp_path / ("rejected.onnx" if report["kept_starting_model"] else "model.onnx")
    assert "MatMulInteger" in {node.op_type for node in onnx.load(trained).graph.node}
    counts = [
        crowdgauge.load(m).count(labels.with_name("7.png")).count for m in (trained, "accurate")
    ]
    assert counts[0] == pytest.approx(counts[1], rel=0.04)


def test_a_lean_on_held_out_photos_is_made_up_for_and_a_teacher_is_recorded(tmp_path, counter):
    camera, rows = PinholeCamera(size=(320, 180)), ["image,x,y,split"]
    for number in range(12):
        rgb = render(camera, stand_crowd(40, seed=number), number)
        Image.fromarray(rgb).save(tmp_path / f"{number}.png")
        heads = counter.count(rgb).points_xy
        split = "train" if number < 2 else "val"
        rows += [f"{number}.png,{x:.1f},{y:.1f},{split}" for x, y in [*heads, *heads[:2]]]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "small.toml").write_text(SMALL)
    out = tmp_path / "run"
    report = run_json(*fine_tuning(tmp_path / "labels.csv", out, 1), "--teacher", "fast")
    assert report["before"]["bias"] < -1.5
    assert abs(report["after"]["bias"]) < 0.3
    evaluated = run_json("evaluate", tmp_path / "labels.csv", "--model", out)
    assert evaluated["mae"] == report["after"]["mae"]
    info = crowdgauge.load(out).info
    assert (info.range.images, info.training["teacher_sha256"]) == (10, counter.sha256)


def test_a_folder_that_holds_another_run_is_left_alone(labels, tuned):
    before = (tuned[0] / "model.onnx").read_bytes()
    result = run(*fine_tuning(labels, tuned[0], 150), "--seed", 1, status=1)
    assert "holds a run with another seed" in result.stderr
    assert (tuned[0] / "model.onnx").read_bytes() == before


def test_a_run_that_diverges_saves_no_model(labels, tmp_path):
    (tmp_path / "wild.toml").write_text(SMALL.replace("rate_factor = 0.3", "rate_factor = 1e30"))
    result = run(
        "train",
        labels,
        "--from",
        "fast",
        "--recipe",
        tmp_path / "wild.toml",
        "--out",
        tmp_path,
        status=1,
    )
    assert "Lower the rates" in result.stderr
    assert not list(tmp_path.glob("model.*"))


def test_two_processes_share_a_timed_run_and_export_8_bits(labels, tmp_path):
    (tmp_path / "int8.toml").write_text(SMALL.replace("float", "int8"))
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "-m", "crowdgauge"]
    arguments = ["train", labels, "--from", "fast", "--recipe", tmp_path / "int8.toml"]
    arguments += ["--minutes", "0.03", "--out", tmp_path, "--format", "json"]
    report = json.loads(subprocess.check_output([*launch, *arguments], timeout=300))
    assert report["processes"] == 2
    assert report["minutes"] >= 0.03
    assert (tmp_path / "model.onnx").stat().st_size < 4e6


def test_cross_validation_scores_every_photo_once(labels, tmp_path):
    arguments = fine_tuning(labels, tmp_path, 2)[1:]
    summary = run_json("cross-validate", *arguments, "--folds", 2, "--skip", "3.png")
    assert (summary["images"], len(summary["fold_mae"])) == (7, 2)
    assert crowdgauge.load(tmp_path / "fold-2").info.training["images"] == 4


def test_the_papers_network_trains_on_large_photos_in_the_qnrf_layout(tmp_path):
    (tmp_path / "Train").mkdir()
    Image.new("RGB", (6000, 4000), "grey").save(tmp_path / "Train/img_0001.jpg")
    savemat(tmp_path / "Train/img_0001_ann.mat", {"annPoints": [[5000, 3000], [5100, 3000]]})
    (tmp_path / "r.toml").write_text(
        'extends = "ucf-qnrf"\nnetwork = {pretrained = false}\npatches = {size_px = 64}\n'
        'export = {longest_side_px = 128, precision = "float"}'
    )
    run("train", tmp_path, "--recipe", tmp_path / "r.toml", "--steps", 2, "--out", tmp_path / "run")
    estimate = crowdgauge.load(tmp_path / "run").count(np.zeros((128, 256, 3), np.uint8))
    assert (estimate.scale, estimate.density_map.shape, estimate.low) == (0.5, (64, 128), None)
