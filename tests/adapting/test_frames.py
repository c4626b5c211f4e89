import numpy as np
import pytest

from crowdgauge.adapting.frames import Frames
from crowdgauge.adapting.records import AdaptingError, Labels
from crowdgauge.datasets.recognise import read_dataset


def test_frames_outlast_a_restart_and_a_damaged_neighbour(tmp_path, crowd, few, caplog):
    frames, heads = Frames(tmp_path / "frames"), np.array([[10.04, 20]], np.float32)
    for rgb in (crowd, few, crowd, few):
        frames.add(rgb, heads)
    with pytest.raises(AdaptingError, match="has not changed"):
        frames.add(few, heads)
    with pytest.raises(AdaptingError, match="at most 200 frames, and this one has 4"):
        frames.check_room(197)
    damaged, empty, checked, unchecked = frames.records
    frames.label(empty, Labels(points=[], state="checked"))
    frames.label(checked, Labels(points=[(640, 360)], state="checked"))
    frames.photo(damaged).with_suffix(".json").write_text("{")

    frames = Frames(tmp_path / "frames")
    assert (list(frames.records), frames.checked) == ([empty, checked, unchecked], [empty, checked])
    assert f"{damaged}.json" in caplog.text
    (tmp_path / "labels.csv").write_text(frames.labels_csv(dict.fromkeys(frames.records), "frames"))
    samples = read_dataset(tmp_path / "labels.csv").samples
    assert [sample.points_xy.tolist() for sample in samples] == [[], [[640, 360]]]
    frames.delete_all()
    assert not list(tmp_path.rglob("*.j*"))
