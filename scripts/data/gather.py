"""Lay out everything that `crowdgauge build` and the accuracy benchmark read, in one folder.

apt-get install mate-backgrounds plasma-workspace-wallpapers lomiri-wallpapers-16.04 tuxpaint-data
pip install scikit-image transformers
python scripts/data/gather.py BENCHMARKS CLONES OUT

What is there already is kept, so a stopped run goes on.
"""

import argparse
import subprocess
from pathlib import Path

import to_measure
import to_train
from label_sets import write_labels
from sources import missing_from

from crowdgauge.files import write_atomically

SETS = (
    *(to_train.beijing_brt, to_train.hit_uav, to_train.nobody),
    *(to_train.near_people, to_train.rendered, to_train.textures, to_train.darkness),
    *(to_measure.scut_head, to_measure.ucsd, to_measure.pets, to_measure.coco_people),
    *(to_measure.dtd, to_measure.empty_seats),
)
# The released models that builds start from, by the commit that holds them.
RELEASES = {
    "0.2.0": "0aa840094ca601f90edf313f4c33b425bf883801",
    "0.3.0": "ae034ed6e73db75e723ec7fb2a81eb7ec1b7a874",
}
MODEL_FILES = ("accurate.onnx", "fast.onnx", "fast.safetensors")


def released_models(out: Path) -> None:
    for release, commit in RELEASES.items():
        for name in MODEL_FILES:
            command = ["git", "show", f"{commit}:src/crowdgauge/counting/models/{name}"]
            content = subprocess.check_output(command, cwd=Path(__file__).parent)
            write_atomically(out / "models" / name.replace(".", f"-{release}."), content)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmarks", type=Path, help="ShanghaiTech, UCF_CC_50, mall and motion")
    parser.add_argument("clones", type=Path, help="the repositories that sources.py lists")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    clones, out = arguments.clones.resolve(), arguments.out.resolve()
    if missing := missing_from(clones):
        parser.error("\n  ".join([f"clone these into {clones} first:", *missing]))
    released_models(out)
    for folder in arguments.benchmarks.resolve().iterdir():
        if folder.is_dir() and not (out / folder.name).exists():
            (out / folder.name).symlink_to(folder)
    for make in SETS:
        if not (labels := out / f"{make.__name__}.csv").exists():
            print(labels, flush=True)
            write_labels(labels, make(clones, out))


if __name__ == "__main__":
    main()
