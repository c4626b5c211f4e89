import csv
import hashlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crowdgauge import __version__
from crowdgauge.counting.model_file import find_model
from crowdgauge.datasets.recognise import read_dataset
from helpers import run, run_json, whole_frame_scene, write_json

EXAMPLES = Path(__file__).parents[2] / "examples"


def copies(photo, *names):
    for name in names:
        (photo.parent / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, photo.parent / name)


def test_a_row_is_the_python_count_with_what_is_needed_to_defend_it(counter, photo):
    (row,), estimate = run_json("count", photo, "--points"), counter.count(photo)
    assert (row["source"], row["width"], row["height"]) == (str(photo), 640, 360)
    assert [row["count"], row["low"], row["high"]] == pytest.approx(
        [estimate.count, estimate.low, estimate.high], abs=1e-3
    )
    assert np.allclose(row["points"], estimate.points_xy, atol=0.06)
    assert (row["model"], row["version"], row["settings"]["scale"]) == ("fast", __version__, None)
    assert row["photo_sha256"] == hashlib.sha256(photo.read_bytes()).hexdigest()
    assert row["model_sha256"] == hashlib.sha256(find_model("fast").read_bytes()).hexdigest()


def test_the_readme_example_counts_its_zones():
    arguments = EXAMPLES / "rendered-crowd.jpg", "--scene", EXAMPLES / "rendered-crowd.scene.json"
    lines = run("count", *arguments).stdout.splitlines()
    assert int(lines[1].split()[0]) == pytest.approx(178, rel=0.15)
    assert "zone centre" in lines[2]
    assert "/m²" in lines[2]


def test_files_folders_and_patterns_give_rows_in_order_and_failures_do_not_stop_them(
    photo, tmp_path
):
    copies(photo, "a/10.png", "a/2.PNG", "a/deep/1.png", "a/._2.png", "a/notes.txt", "b[1].png")
    (tmp_path / "a/3.jpg").write_bytes(b"")
    (tmp_path / "nothing").mkdir()
    rows = run_json("count", "a", "b[1].png", "c*.png", "gone*", "nothing", status=1, cwd=tmp_path)
    sources = [
        "a/2.PNG",
        "a/3.jpg",
        "a/10.png",
        "a/deep/1.png",
        "b[1].png",
        "crowd.png",
        "gone*",
        "nothing",
    ]
    assert [row["source"] for row in rows] == sources
    failed = [row for row in rows if "count" not in row]
    assert [sorted(row) for row in failed] == [["error", "source"]] * 3
    assert [row["error"] for row in failed] == [
        "a/3.jpg: the file is empty",
        "gone*: No such file or directory",
        "nothing: the folder holds no photos",
    ]


def test_outputs_never_overwrite_one_another_or_an_input(photo, few, tmp_path):
    copies(photo, "a/p.png", "b/P.png", "b/p-2.png", "c/p.png")
    Image.fromarray(few).save(tmp_path / "a/p.heatmap.jpg")
    precious = (tmp_path / "a/p.heatmap.jpg").read_bytes()
    rows = run_json("count", "a/p.png", "a/p.heatmap.jpg", "b", "--out", "a", cwd=tmp_path)
    rows += run_json("count", "c", "--out", "a", cwd=tmp_path)
    names = [name for row in rows for name in row["files"]]
    assert len(set(names)) == 10
    assert len({name.casefold() for name in names[:8]}) == 8
    assert (tmp_path / "a/p.heatmap.jpg").read_bytes() == precious
    for row in rows:
        overlay, density = (tmp_path / "a" / name for name in row["files"])
        assert np.load(density).sum() == pytest.approx(row["count"], abs=0.01)
        assert Image.open(overlay).width == 640


def test_points_come_back_as_labels_in_both_formats(photo, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "=blank<&>.png")
    rows = run_json("count", photo, tmp_path / "=blank<&>.png", "--points", "--out", tmp_path)
    for name in ("points.csv", "points.xml"):
        crowd, blank = read_dataset(tmp_path / name).samples
        assert np.allclose(crowd.points_xy, rows[0]["points"])
        assert (blank.image_path.name, len(blank.points_xy)) == ("=blank<&>.png", 0)
    assert "\n./=blank" in (tmp_path / "points.csv").read_text()


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(photo, tmp_path):
    copies(photo, "=1+1\x1b[2J.png")
    write_json(tmp_path / "s.json", whole_frame_scene((640, 360), name="=cmd", area_m2=10))
    arguments = "count", "=1+1\x1b[2J.png", "gone", "--scene", "s.json"
    text = run(*arguments, "--format", "csv", cwd=tmp_path, status=1).stdout
    counted, failed = csv.DictReader(io.StringIO(text))
    assert counted["source"].startswith("'=")
    assert float(counted["zone.=cmd.per_m2"]) == pytest.approx(
        float(counted["count"]) / 10, abs=1e-3
    )
    assert failed["count"] == failed["zone.=cmd.count"] == ""
    assert "\x1b" not in run(*arguments, cwd=tmp_path, status=1).stdout


def test_scale_overrides_the_automatic_choice(photo):
    assert (
        json.loads(run("count", photo, "--scale", 1.5, "--format", "jsonl").stdout)["scale"] == 1.5
    )


@pytest.mark.parametrize(
    "arguments", [[], ["p", "--format", "xml"], ["p", "--scale", "0"], ["p", "--scale", "nan"]]
)
def test_wrong_usage_exits_with_2(arguments):
    assert run("count", *arguments, status=2).stdout == ""


def test_an_unknown_model_lists_the_known_ones(photo):
    result = run("count", photo, "--model", "best", status=1)
    assert "best: no such model. Use fast" in result.stderr
    assert result.stdout == ""


def test_a_cameras_address_given_by_mistake_keeps_its_password():
    result = run("count", "rtsp://admin:s3cret@127.0.0.1/live", "--format", "json", status=1)
    assert "watch" in result.stderr
    assert "s3cret" not in result.stdout + result.stderr
