import numpy as np
import pytest
from PIL import Image

from crowdgauge.datasets.samples import Sample
from crowdgauge.evaluation import report
from crowdgauge.evaluation.scoring import score_samples


def test_a_large_jpeg_has_one_count_in_a_report(tmp_path, counter, crowd, monkeypatch):
    Image.fromarray(crowd).resize((2816, 1584)).save(tmp_path / "large.jpg")
    samples, drawn = [Sample(tmp_path / "large.jpg", np.zeros((0, 2), np.float32))], []
    scores = list(score_samples("fast", samples, 0.25))
    monkeypatch.setattr(report, "comparison_figure", lambda *shown: shown[-1].count)
    monkeypatch.setattr(report, "save_figure", lambda count, _: drawn.append(count))
    report.write_extreme_cases(tmp_path, counter, samples, scores, 0.25)
    assert drawn == pytest.approx([scores[0].count] * 2, abs=1e-4)
