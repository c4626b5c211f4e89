"""Copy a finished build into the package, and its exam's rows into benchmarks/accuracy.csv."""

import argparse
from pathlib import Path

import crowdgauge
from crowdgauge.counting.model_file import MODEL_NAME, SHIPPED_FOLDER
from crowdgauge.evaluation.exam_table import read_table, write_table
from crowdgauge.files import write_atomically
from crowdgauge.training.build import EXAM_NAME

TABLE = Path(__file__).parents[1] / "benchmarks/accuracy.csv"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("build", type=Path, help="the --out of `crowdgauge build`")
folder = parser.parse_args().build

name = crowdgauge.load(folder).info.name
source, target = folder / MODEL_NAME, SHIPPED_FOLDER / f"{name}.onnx"
write_atomically(target, source.read_bytes())
if (weights := target.with_suffix(".safetensors")).exists():
    write_atomically(weights, source.with_suffix(".safetensors").read_bytes())
rows = [row for row in read_table(TABLE) if row["model"] != name] if TABLE.exists() else []
rows += read_table(folder / EXAM_NAME)
write_table(TABLE, sorted(rows, key=lambda row: row["model"] != "fast"))
