"""8-bit models. Weights use only 7 bits, so sums cannot saturate on CPUs without VNNI."""

import copy
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from crowdgauge.arrays import Rgb
from crowdgauge.training.balance import balance
from crowdgauge.training.wide_stem import widen_stem

_QUANTISED_OPS = "Conv Add Relu MaxPool Resize Reshape Transpose".split()


class _Crops:
    def __init__(self, crops: Sequence[Rgb]) -> None:
        self._feeds = ({"image": crop[None]} for crop in crops)

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self._feeds, None)


def quantise(model: onnx.ModelProto, precision: str, crops: Sequence[Rgb]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        prepared, result = Path(folder, "prepared.onnx"), Path(folder, "result.onnx")
        onnx.save(model if precision == "int8-matmul" else _tuned(model, crops), prepared)
        quantization.quant_pre_process(prepared, prepared, skip_symbolic_shape=True)
        if precision == "int8-matmul":
            quantization.quantize_dynamic(
                prepared, result, ["MatMul"], per_channel=True, reduce_range=True
            )
        else:
            quantization.quantize_static(
                prepared,
                result,
                _Crops(crops),
                op_types_to_quantize=_QUANTISED_OPS,
                nodes_to_exclude=_prediction_nodes(onnx.load(prepared).graph),
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        return _halve_transposed_kernels(onnx.load(result))


def _halve_transposed_kernels(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store them in 16 bits. They stay near the identity, and 8 would erase what they learnt."""
    graph = model.graph
    names = {node.input[1] for node in graph.node if node.op_type == "ConvTranspose"}
    for tensor in graph.initializer:
        if (name := tensor.name) in names:
            half = numpy_helper.to_array(tensor).astype("float16")
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}_half"))
            graph.node.insert(
                0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            )
    return model


def _tuned(model: onnx.ModelProto, crops: Sequence[Rgb]) -> onnx.ModelProto:
    model = copy.deepcopy(model)
    balance(model, crops, keep_float=_prediction_nodes(model.graph))
    widen_stem(model)
    return model


def _prediction_nodes(graph: onnx.GraphProto) -> list[str]:
    """The last convolutions and what follows them. Rounding there would bias every count."""
    makers = {output: node for node in graph.node for output in node.output}
    names, wanted = [], [output.name for output in graph.output]
    while wanted:
        if node := makers.get(wanted.pop()):
            names.append(node.name)
            wanted += [] if node.op_type == "Conv" else node.input
    return names
