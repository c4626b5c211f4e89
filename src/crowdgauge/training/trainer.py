"""One optimisation step, and the state that a run needs to go on after a kill."""

import copy
import math
from fnmatch import fnmatch

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from crowdgauge.arrays import Rgb
from crowdgauge.media.resize import extend_rgb
from crowdgauge.training.losses import Batch, batch_loss
from crowdgauge.training.networks import normalise
from crowdgauge.training.recipe import Recipe

_WARM_UP = 0.03
_FINAL_RATE = 0.01


class Trainer:
    def __init__(self, network: nn.Module, recipe: Recipe, accelerator: Accelerator) -> None:
        self._recipe = recipe
        self._accelerator = accelerator
        self._bf16 = _has_bf16(accelerator.device)
        self._network = network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged: nn.Module = copy.deepcopy(self._network).eval().requires_grad_(False)
        self._optimiser = torch.optim.AdamW(_parameter_groups(self._network, recipe), fused=True)
        self._forward = accelerator.prepare_model(self._network)

    def step(self, batch: Batch, step: int, progress: float) -> float:
        """Learn from one batch and return its loss. A non-finite gradient changes nothing."""
        # Frozen batch statistics late in the run make training see what counting will see.
        self._network.train(progress < self._recipe.schedule.settle_from)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_rate"] * _rate_factor(progress)
        device = self._accelerator.device
        batch = Batch(*(tensor.to(device) for tensor in batch))
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bf16):
            maps = self._forward(normalise(batch.rgb))
        loss = batch_loss(maps, batch, self._recipe.loss)
        self._optimiser.zero_grad()
        self._accelerator.backward(loss)
        # Every step is clipped, which stops one very dense batch from steering the run.
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        if not norm.isfinite():
            return math.nan
        self._optimiser.step()
        self._update_average(step)
        return loss.item()

    @torch.no_grad()
    def rough_count(self, rgb: Rgb) -> float:
        """The bare network on a whole photo: a sign of progress, never a figure to report."""
        rgb, device = extend_rgb(rgb, *(-n % 32 for n in rgb.shape[:2])), self._accelerator.device
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bf16):
            maps = self.averaged(normalise(torch.tensor(rgb, device=device)[None]))
        return float(maps.density.sum())

    def state(self) -> dict[str, Tensor]:
        parts = {"network": self._network.state_dict(), "averaged": self.averaged.state_dict()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            parts[f"optimiser{index}"] = moments
        return {f"{part}/{key}": value for part in parts for key, value in parts[part].items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for name, value in state.items():
            part, key = name.split("/")
            parts.setdefault(part, {})[key] = value
        self._network.load_state_dict(parts.pop("network"))
        self.averaged.load_state_dict(parts.pop("averaged"))
        moments = {int(part.removeprefix("optimiser")): parts[part] for part in parts}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        # The fused optimiser pairs values by memory order, and files store them row by row.
        for parameter, saved in self._optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):
                saved[key] = torch.empty_like(parameter).copy_(saved[key])

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        # The average spans about the last twentieth of the run so far, however long the run is.
        share = 20 / (step + 20)
        current = self._network.state_dict()
        for name, average in self.averaged.state_dict().items():
            if average.is_floating_point():
                average.lerp_(current[name], share)


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


def _rate_factor(progress: float) -> float:
    cosine = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * progress)) / 2
    return cosine * min(1.0, 0.02 + progress / _WARM_UP)


def _parameter_groups(network: nn.Module, recipe: Recipe) -> list[dict[str, object]]:
    schedule = recipe.schedule
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if any(fnmatch(name, f"backbone.{pattern}") for pattern in schedule.frozen):
            parameter.requires_grad_(False)
            continue
        rate = schedule.backbone_rate if name.startswith("backbone.") else schedule.decoder_rate
        decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            # Batches differ wildly, and the statistics that get frozen should not follow one.
            module.momentum = 0.01
    return [
        {"params": parameters, "peak_rate": rate * schedule.rate_factor, "weight_decay": decay}
        for (rate, decay), parameters in groups.items()
    ]
