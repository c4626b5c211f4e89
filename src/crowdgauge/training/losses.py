"""What training minimises, per 256 x 256 pixels so that patch size leaves the rates alone."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from crowdgauge.training.networks import DENSITY_STRIDE, Maps
from crowdgauge.training.recipe import LossRecipe

_REFERENCE_CELLS = (256 // DENSITY_STRIDE) ** 2


class Batch(NamedTuple):
    """The fields of `Patch`, stacked."""

    rgb: Tensor
    density: Tensor
    density_weight: Tensor
    log2_head_px: Tensor
    head_size_weight: Tensor


def batch_loss(maps: Maps, batch: Batch, recipe: LossRecipe) -> Tensor:
    predicted, target = maps.density[:, 0], batch.density
    if recipe.kind == "euclidean":
        per_patch = (predicted - target).square().sum(dim=(1, 2))
    else:
        per_patch = _poisson_and_counts(predicted, target, batch.density_weight, recipe)
    to_reference = _REFERENCE_CELLS / target[0].numel()
    if recipe.crowded_from:
        # By the network's own count: weights that followed the labels would bias it down.
        people = predicted.detach().sum(dim=(1, 2)) * to_reference
        per_patch = per_patch * (1 + people / recipe.crowded_from).rsqrt()
    loss = per_patch.mean() * to_reference
    if maps.log2_head_px is not None:
        errors = functional.smooth_l1_loss(
            maps.log2_head_px[:, 0], batch.log2_head_px, reduction="none", beta=0.3
        )
        loss = loss + recipe.head_size_weight * (errors * batch.head_size_weight).mean()
    return loss


def _poisson_and_counts(
    predicted: Tensor, target: Tensor, trust: Tensor, recipe: LossRecipe
) -> Tensor:
    excess = predicted - target
    deviance = excess + torch.xlogy(target, target) - target * torch.log(predicted + 1e-8)
    excess, deviance = excess * trust, deviance * trust
    loss = deviance.sum(dim=(1, 2)) + recipe.patch_weight * excess.sum(dim=(1, 2)).abs()
    for block_px, weight in recipe.block_weights.items():
        cells = block_px // DENSITY_STRIDE
        block_errors = functional.avg_pool2d(excess, cells, ceil_mode=True, divisor_override=1)
        loss = loss + weight * block_errors.abs().sum(dim=(1, 2))
    return loss
