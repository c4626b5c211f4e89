"""The exam of the shipped models, which also writes accuracy.csv beside this file.

--data is the folder that scripts/data/gather.py lays out. `exam` scores ShanghaiTech's test splits,
so it is for reporting a finished model. To choose between models, run `practice`.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Figure, main
from PIL import Image
from speed_photos import join_photos

import crowdgauge
from crowdgauge.counting.runtime import core_count
from crowdgauge.evaluation.exam import PAPERS, papers_to_choose_on, sit_exam
from crowdgauge.evaluation.exam_table import exam_rows, read_table, write_table

TABLE = Path(__file__).with_suffix(".csv")
MOST_MAE = {
    "fast": {"ShanghaiTech A": 62, "ShanghaiTech B": 7.4},
    "accurate": {"ShanghaiTech A": 53, "ShanghaiTech B": 5.9},
}
LEAST_F1 = {
    "fast": {"ShanghaiTech A": 0.775, "ShanghaiTech B": 0.805},
    "accurate": {"ShanghaiTech A": 0.805, "ShanghaiTech B": 0.845},
}
MOST_ERROR_PERCENT = {"SCUT-HEAD A": 15, "Beijing-BRT": 15, "UCSD": 20, "Mall": 8}
MOST_MEAN_COUNT = {"everyday, nobody": 0.7, "DTD": 0.7, "SUN empty seats": 3}
MOST_P99 = {"everyday, nobody": 8, "DTD": 8}
MOST_ADDED_POINTS = {"dark": 3, "half dark": 3, "hazy": 3, "9 px streak": 8, "quarter turn": 8}
MOST_WIDTH_PERCENT = {"ShanghaiTech B": 30}


def exam(bench):
    rows = [row for model in bench.models for row in _rows(model, bench.data, PAPERS)]
    if set(bench.models) == set(MOST_MAE):
        write_table(TABLE, rows)
    yield from _against_targets(rows)


def practice(bench):
    for model in bench.models:
        yield from _against_targets(_rows(model, bench.data, papers_to_choose_on()))


def recorded(bench):
    """The committed table against the targets. Nothing is counted."""
    yield from _against_targets(read_table(TABLE))


def _rows(model, data, papers):
    info, answers = crowdgauge.load(model).info, sit_exam(model, data, papers)
    fitted_to = info.training.get("build", {}).get("calibrate_on", ())
    return exam_rows(model, answers, info.range, fitted_to)


def _against_targets(rows):
    errors = {(row["model"], row["paper"]): row["error_percent"] for row in rows}
    for row in rows:
        model, paper = row["model"], row["paper"]
        mix, _, hardship = paper.partition(", ")
        name, error = f"{model}: {paper},", row["error_percent"]
        if error is None:
            yield Figure(f"{name} mean count", row["mae"], at_most=MOST_MEAN_COUNT[paper])
            yield Figure(f"{name} 99% are under", row["count_p99"], at_most=MOST_P99.get(paper))
        elif hardship:
            added, most = error - errors[model, f"{mix}, clean"], MOST_ADDED_POINTS.get(hardship)
            yield Figure(f"{name} error added", added, "points", at_most=most)
        else:
            yield Figure(f"{name} error", error, "%", at_most=MOST_ERROR_PERCENT.get(paper))
        if paper in MOST_MAE.get(model, ()):
            yield Figure(f"{name} MAE", row["mae"], at_most=MOST_MAE[model][paper])
            yield Figure(f"{name} F1", row["f1"], at_least=LEAST_F1[model][paper])
            width, most = row["range_width_percent"], MOST_WIDTH_PERCENT.get(paper)
            yield Figure(f"{name} range width", width, "%", at_most=most)
        yield Figure(f"{name} range holds", row["range_holds_percent"], "%", at_least=85)
        yield Figure(f"{name} in quarters", row["quarters_hold_percent"], "%", at_least=85)


def count_all(model, photos):
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(crowdgauge.load(model, threads=1).count, photos))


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
    main(__doc__, [exam, any_scale], on_request=[practice, recorded])
