import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crowdgauge.cli.summaries import summaries_text
from crowdgauge.reporting.row_formats import Format
from helpers import run, run_json, write_json


def test_inspect_names_every_problem(tmp_path, crowd, few):
    Image.fromarray(crowd).save(tmp_path / "a.jpg")
    Image.fromarray(crowd).reduce(2).save(tmp_path / "copy.jpg", quality=60)
    Image.fromarray(few).save(tmp_path / "other.jpg")
    Image.fromarray(few).save(tmp_path / "forgotten.jpg")
    (tmp_path / "broken.jpg").write_text("no")
    images = [
        ("a", "train", 640, "10,10;700,10"),
        ("copy", "test", 640, "5,5"),
        *((name, "test", 640, "5,5") for name in ("other", "broken", "gone")),
    ]
    body = "".join(
        f'<image name="{name}.jpg" subset="{split}" width="{width}" height="360">'
        f'<points label="head" points="{points}"/></image>'
        for name, split, width, points in images
    )
    (tmp_path / "labels.xml").write_text(f"<annotations>{body}</annotations>")
    report = run_json("inspect", ".", "--out", "drawn", "--draw", 1, status=1, cwd=tmp_path)
    assert report["splits"] == {
        "train": {"images": 1, "heads": 2},
        "test": {"images": 4, "heads": 4},
    }
    assert {(problem["kind"], problem["path"]) for problem in report["problems"]} == {
        ("missing_image", "gone.jpg"),
        ("unreadable_image", "broken.jpg"),
        ("unlabelled_image", "forgotten.jpg"),
        ("point_outside", "a.jpg"),
        ("size_differs", "copy.jpg"),
        ("duplicate_across_splits", "copy.jpg"),
    }
    assert Image.open(tmp_path / "drawn/a.labels.jpg").width > 1500


def test_inspect_finds_the_photos_that_shanghaitech_has_in_both_train_and_test(data):
    problems = run_json("inspect", data / "ShanghaiTech/part_A_final")["problems"]
    twins = {p["path"] for p in problems if p["kind"] == "duplicate_across_splits"}
    in_test = {int(path.rpartition("_")[2][:-4]) for path in twins if "test_data" in path}
    assert in_test >= {40, 82, 98, 142, 173, 181}
    assert len(twins) < 20


def test_evaluate_scores_what_count_gives(counter, photo, few, tmp_path):
    Image.fromarray(few).save(tmp_path / "few.png")
    rows = ["image,x,y", *["crowd.png,9,9"] * 100, "few.png,,", "gone.png,1,1"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    summary = run_json("evaluate", tmp_path / "labels.csv", "--out", tmp_path / "out", status=1)
    errors = np.array([counter.count(photo).count - 100, counter.count(few).count])
    assert (summary["images"], summary["failed"]) == (2, 1)
    assert summary["mae"] == pytest.approx(np.abs(errors).mean(), abs=1e-3)
    assert summary["mse"] == pytest.approx(np.square(errors).mean(), rel=1e-3)
    assert summary["rmse"] == pytest.approx(np.sqrt(np.square(errors).mean()), rel=1e-3)
    with (tmp_path / "out/per-image.csv").open() as file:
        assert [float(row["difference"]) for row in csv.DictReader(file)] == pytest.approx(
            errors, abs=0.01
        )
    for name in ("predicted-against-true.png", "best-1.jpg", "worst-1.jpg"):
        assert Image.open(tmp_path / "out" / name).width > 500
    assert "MAE" in run("evaluate", tmp_path / "labels.csv", "--skip", "gone,few.png").stdout
    assert "'val'" in run("evaluate", tmp_path / "labels.csv", "--split", "val", status=1).stderr


def test_evaluate_compares_two_models_through_a_scene(counter, crowd, few, tmp_path):
    """The labels are what `fast` sees, so it must beat a model that has learnt next to nothing."""
    left, right = ([[x, 0], [x + 320, 0], [x + 320, 360], [x, 360]] for x in (0, 320))
    top_left = [[0, 0], [320, 0], [320, 150], [0, 150]]
    scene = {"image_size": [640, 360], "ignore": [right]}
    write_json(tmp_path / "scene.json", scene | {"zones": [{"name": "=far", "polygon": top_left}]})
    rows, heads = ["image,x,y,state", "unchecked.png,5,5,Model-labelled", "square.png,5,5,"], []
    for number, shift in enumerate((0, 40, -40, 20, -20, 60)):
        Image.fromarray(rgb := np.roll(crowd, shift, axis=1)).save(tmp_path / f"{number}.png")
        heads += (points := counter.count(rgb).points_xy.tolist())
        rows += [f"{number}.png,{x:.2f},{y:.2f},checked" for x, y in points]
    Image.fromarray(few).save(tmp_path / "unchecked.png")
    Image.fromarray(few[:, :360]).save(tmp_path / "square.png")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    poor = Path(__file__).parents[1] / "stored/0.2.0/run"
    command = "evaluate", "labels.csv", "--scene", "scene.json", "--model", poor, "--model", "fast"

    result = run(*command, "--format", "json", status=1, cwd=tmp_path)
    assert result.stderr.count("square.png: scene.json: image_size") == 1
    assert "unchecked.png: its labels are model-labelled" in result.stderr
    first, second = summaries = json.loads(result.stdout)
    assert (second["images"], second["failed"], second["verdict"]) == (6, 1, "better")
    assert second["mae_change"] == pytest.approx(second["mae"] - first["mae"], abs=1e-3)
    assert second["mae_change_low"] < second["mae_change"] < second["mae_change_high"] < 0
    in_left, in_zone = ((np.array(heads) < part[2]).all(axis=1).sum() for part in (left, top_left))
    assert second["heads"] == pytest.approx(in_left, abs=2)
    assert second["zones"][0]["heads"] == pytest.approx(in_zone, abs=3)
    assert max(second["mae"], second["zones"][0]["mae"]) < 3

    table = list(csv.DictReader(summaries_text(summaries, Format.CSV).splitlines()))
    assert [row["zone"] for row in table] == ["", "'=far"] * 2
    assert "smaller, by more than chance" in summaries_text(summaries, Format.TABLE)
    assert "or two to compare" in run(*command, "--model", "accurate", status=2).stderr
