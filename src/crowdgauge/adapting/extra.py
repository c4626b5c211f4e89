"""Whether the `train` extra is installed, found out without importing it."""

import importlib.util

TRAINING_MODULES = ("torch", "timm", "accelerate", "onnx", "onnxscript", "tensorboard")


def can_train() -> bool:
    return all(map(importlib.util.find_spec, TRAINING_MODULES))
