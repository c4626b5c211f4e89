"""Rounding a network's matrices to 7 bits so that their products hardly change.

Rounded one by one, weights can move a count by several percent. Here the columns that are still
unrounded make up for each column's error, as far as their inputs go together (Frantar et al.,
"GPTQ", 2023), and the bias takes what is left.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crowdgauge.arrays import Rgb
from crowdgauge.training.balance import WEIGHT_STEPS
from crowdgauge.training.networks import normalise

# Keeps a few crops' chance correlations from being trusted.
_DAMPING = 0.02


@torch.no_grad()
def with_rounded_matrices(network: nn.Module, crops: Sequence[Rgb]) -> nn.Module:
    network = copy.deepcopy(network)
    for layer, moments in _input_moments(network, crops).items():
        means = moments[-1, :-1] / moments[-1, -1]
        covariance = moments[:-1, :-1] / moments[-1, -1] - means.outer(means)
        rounded = _round_columns(layer.weight, covariance)
        if layer.bias is not None:
            layer.bias.sub_((rounded - layer.weight) @ means)
        layer.weight.copy_(rounded)
    return network


def _input_moments(network: nn.Module, crops: Sequence[Rgb]) -> dict[nn.Linear, Tensor]:
    """For each matrix, the summed products of its inputs and a constant 1."""
    moments: dict[nn.Linear, Tensor] = {}

    def record(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        rows = nn.functional.pad(inputs[0].reshape(-1, layer.in_features), (0, 1), value=1)
        moments[layer] = rows.T @ rows + moments.get(layer, 0)

    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    for crop in crops:
        network(normalise(torch.tensor(crop)[None]))
    for hook in hooks:
        hook.remove()
    return moments


def _round_columns(weight: Tensor, covariance: Tensor) -> Tensor:
    damping = _DAMPING * covariance.diagonal().mean() + 1e-8
    inverse = torch.linalg.inv((covariance + damping * torch.eye(len(covariance))).double())
    spill = torch.linalg.cholesky(inverse, upper=True).float()
    original = weight.T
    peaks = original.abs().amax(dim=0)
    step = peaks / WEIGHT_STEPS + 1e-20
    columns = original.contiguous().clone()
    for index, column in enumerate(columns):
        rounded = (column / step).round().clamp(-WEIGHT_STEPS, WEIGHT_STEPS) * step
        # Each row keeps its largest weight, from which the quantiser will find these same steps.
        rounded = torch.where(original[index].abs() == peaks, original[index], rounded)
        errors = (column - rounded) / spill[index, index]
        columns[index + 1 :].addr_(spill[index, index + 1 :], errors, alpha=-1)
        columns[index] = rounded
    return columns.T
