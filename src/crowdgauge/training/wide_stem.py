"""Rewriting a network's first convolution so that 8-bit kernels can run it at full speed.

They need input channels in fours, and a picture has three. Reading four pixels side by side as
twelve channels costs no copy, gives the same values, and is about three times faster.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_PIXELS = 4


def widen_stem(model: onnx.ModelProto) -> None:
    graph = model.graph
    position, conv = next((i, node) for i, node in enumerate(graph.node) if node.op_type == "Conv")
    settings = {a.name: helper.get_attribute_value(a) for a in conv.attribute}
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    kernel = numpy_helper.to_array(tensors[conv.input[1]])
    outputs, _, height, width = kernel.shape
    stride, pad = settings["strides"][1], settings["pads"][1]
    followers = [node for node in graph.node if conv.output[0] in node.input]
    fits = _PIXELS % stride == 0 and width == 2 * pad + 1 and pad <= _PIXELS
    if not fits or [node.op_type for node in followers] != ["Relu"]:
        return

    # Each group of pixels makes several outputs, from its own pixels and its two neighbours'.
    phases = _PIXELS // stride
    wide = np.zeros((phases, outputs, 3, height, 3 * _PIXELS), np.float32)
    for phase in range(phases):
        start = _PIXELS + phase * stride - pad
        wide[phase, ..., start : start + width] = kernel
    wide = wide.reshape(phases * outputs, 3, height, 3, _PIXELS).transpose(0, 4, 1, 2, 3)
    replaced = {conv.input[1]: wide.reshape(phases * outputs, 3 * _PIXELS, height, 3)}
    replaced |= {b: np.tile(numpy_helper.to_array(tensors[b]), phases) for b in conv.input[2:]}
    for name, values in replaced.items():
        tensors[name].CopyFrom(numpy_helper.from_array(values, name))
    settings |= {"strides": [settings["strides"][0], 1], "kernel_shape": [height, 3]}
    settings["pads"] = [settings["pads"][0], 1, settings["pads"][2], 1]
    del conv.attribute[:]
    conv.attribute.extend(helper.make_attribute(name, value) for name, value in settings.items())

    relu = followers[0]
    before = _regroup(graph, conv.input[0], "stem_input", 3 * _PIXELS)
    after = _regroup(graph, "stem_output", relu.output[0], outputs)
    conv.input[0], relu.output[0] = "stem_input", "stem_output"
    for at, nodes in ((list(graph.node).index(relu) + 1, after), (position, before)):
        for node in reversed(nodes):
            graph.node.insert(at, node)


def _regroup(
    graph: onnx.GraphProto, source: str, target: str, channels: int
) -> list[onnx.NodeProto]:
    """A reshape in channels-last order. The runtime works in that order, so the turns cancel."""
    shape, turned, grouped = (f"{target}_{step}" for step in ("shape", "turned", "grouped"))
    graph.initializer.append(
        numpy_helper.from_array(np.array([0, 0, -1, channels], np.int64), shape)
    )
    return [
        helper.make_node("Transpose", [source], [turned], turned, perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", [turned, shape], [grouped], grouped),
        helper.make_node("Transpose", [grouped], [target], f"{target}_back", perm=[0, 3, 1, 2]),
    ]
