"""Copy a finished run's model into the package, under the name that `--model` will take."""

import argparse
import shutil
from pathlib import Path

import onnx

import crowdgauge
from crowdgauge.counting.model_file import MODEL_NAME, SHIPPED_FOLDER
from crowdgauge.training.export import save_model

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", type=Path)
parser.add_argument("name")
parser.add_argument("--weights", action="store_true", help="ship float weights, for fine-tuning")
arguments = parser.parse_args()

source, target = arguments.run / MODEL_NAME, SHIPPED_FOLDER / f"{arguments.name}.onnx"
info = crowdgauge.load(source).info.model_copy(update={"name": arguments.name})
save_model(onnx.load(source), info, target)
if arguments.weights:
    shutil.copyfile(source.with_suffix(".safetensors"), target.with_suffix(".safetensors"))
