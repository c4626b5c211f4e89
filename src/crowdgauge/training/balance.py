"""Preparing a float network to lose little in 8 bits.

One 8-bit scale serves all of a layer's channels, and some channels run twenty times larger than
the rest. Scaling a channel down in the convolutions that write it, and up in those that read it,
evens that out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from crowdgauge.arrays import Floats, Rgb

# These give the same result whether each channel is scaled before or after them.
_PASS_THROUGH = ("Relu", "MaxPool", "Add", "Resize")
WEIGHT_STEPS = 64


@dataclass(eq=False)
class _Stream:
    """Tensors whose channels must all be scaled alike."""

    tensors: list[str] = field(default_factory=list)
    writers: list[onnx.NodeProto] = field(default_factory=list)
    readers: list[onnx.NodeProto] = field(default_factory=list)
    is_fixed: bool = False


def balance(model: onnx.ModelProto, crops: Sequence[Rgb], keep_float: Sequence[str]) -> None:
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    convs = [node for node in model.graph.node if _is_plain_conv(node)]
    values = {n: numpy_helper.to_array(tensors[n]).copy() for conv in convs for n in conv.input[1:]}
    streams = [stream for stream in _streams(model.graph) if stream.readers]
    peaks, means = _measure(model, [name for stream in streams for name in stream.tensors], crops)
    for stream in streams:
        if stream.is_fixed:
            continue
        peak = np.max([peaks[name] for name in stream.tensors], axis=0)
        # Halfway between evening out the activations and evening out the weights that read them.
        reach = np.max([_relative_reach(values[node.input[1]]) for node in stream.readers], axis=0)
        factor = np.sqrt(np.maximum(peak, 0.1 * np.median(peak) + 1e-6) / reach)
        factor /= np.median(factor)
        for node in stream.writers:
            values[node.input[1]] /= factor[:, None, None, None]
            values[node.input[2]] /= factor
        for node in stream.readers:
            values[node.input[1]] *= factor[:, None, None]
        means |= {name: means[name] / factor for name in stream.tensors}
    for conv in convs:
        if conv.name not in keep_float:
            _round_kernel(values[conv.input[1]], values[conv.input[2]], means[conv.input[0]])
    for name, array in values.items():
        tensors[name].CopyFrom(numpy_helper.from_array(array, name))


def _round_kernel(kernel: Floats, bias: Floats, input_means: Floats) -> None:
    """Round to the quantiser's own steps now, and cancel the mean error in the bias."""
    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_STEPS + 1e-20
    error = np.rint(kernel / step) * step - kernel
    kernel += error
    bias -= error.sum(axis=(2, 3)) @ input_means


def _relative_reach(kernel: Floats) -> Floats:
    """For each input channel, its largest weight as a share of that output's largest."""
    sizes = np.abs(kernel).max(axis=(2, 3))
    return np.asarray((sizes / (sizes.max(axis=1, keepdims=True) + 1e-20)).max(axis=0) + 0.01)


def _is_plain_conv(node: onnx.NodeProto) -> bool:
    is_grouped = any(a.name == "group" and a.i > 1 for a in node.attribute)
    return node.op_type == "Conv" and len(node.input) == 3 and not is_grouped


def _streams(graph: onnx.GraphProto) -> list[_Stream]:
    streams: dict[str, _Stream] = {}

    def stream_of(name: str) -> _Stream:
        # What no convolution wrote cannot be rescaled.
        return streams.setdefault(name, _Stream([name], is_fixed=True))

    for node in graph.node:
        if _is_plain_conv(node):
            stream_of(node.input[0]).readers.append(node)
            streams[node.output[0]] = _Stream([node.output[0]], [node])
        elif node.op_type in _PASS_THROUGH:
            joined = stream_of(node.input[0])
            if node.op_type == "Add" and (other := stream_of(node.input[1])) is not joined:
                joined.tensors += other.tensors
                joined.writers += other.writers
                joined.readers += other.readers
                joined.is_fixed |= other.is_fixed
                streams |= dict.fromkeys(other.tensors, joined)
            joined.tensors.append(node.output[0])
            streams[node.output[0]] = joined
        else:
            for name in node.input:
                stream_of(name).is_fixed = True
    return list(dict.fromkeys(streams.values()))


def _measure(
    model: onnx.ModelProto, names: list[str], crops: Sequence[Rgb]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Each channel's largest and mean value in the named tensors."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(
        probe.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    by_crop = [
        [
            (np.abs(a).max(axis=(0, 2, 3)), a.mean(axis=(0, 2, 3)))
            for a in session.run(names, {"image": crop[None]})
        ]
        for crop in crops
    ]
    by_name = {name: np.array([crop[i] for crop in by_crop]) for i, name in enumerate(names)}
    return (
        {name: figures[:, 0].max(axis=0) for name, figures in by_name.items()},
        {name: figures[:, 1].mean(axis=0) for name, figures in by_name.items()},
    )
