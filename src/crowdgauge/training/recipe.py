"""Recipes: everything that differs between one kind of model and another."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, ValidationError, model_validator

from crowdgauge.errors import TrainingError
from crowdgauge.schema import Schema, describe_invalid

RECIPE_FOLDER = Path(__file__).parent / "recipes"


class NetworkRecipe(Schema):
    kind: Literal["fused", "deep-fusion"] = "fused"
    backbone: str
    """A timm model's name."""
    pretrained: bool = True
    strides: tuple[Literal[4, 8, 16, 32], ...] = Field(default=(8, 16), min_length=1)
    """The backbone's levels to fuse."""
    channels: int = Field(default=64, ge=8)
    """The decoder's width. The paper's network has its own."""
    dropped_blocks: tuple[str, ...] = ()
    """Backbone modules to leave out, by name."""
    learns_doubt: bool = False
    """Adds maps of the people that may be missed or invented, from which the range is made."""
    evens_light: bool = False
    """Dim and flat pictures are brightened before the network sees them."""

    def can_start_from(self, parent: "NetworkRecipe") -> bool:
        gained = {"learns_doubt": self.learns_doubt or parent.learns_doubt}
        return self == parent.model_copy(update=gained | {"evens_light": self.evens_light})

    @model_validator(mode="after")
    def _levels_can_be_fused(self) -> Self:
        doubling = tuple(self.strides[0] << step for step in range(len(self.strides)))
        if self.kind == "deep-fusion" and self.strides not in ((4, 8, 16), (16,)):
            raise ValueError("strides must be [4, 8, 16], or [16] for the last level alone")
        if self.strides != doubling or self.strides[0] > 16:
            raise ValueError("strides must start at 4, 8 or 16 and double each time")
        if self.kind == "deep-fusion" and self.learns_doubt:
            raise ValueError("learns_doubt needs the kind `fused`")
        return self


class TargetRecipe(Schema):
    width_from: Literal["head-size", "neighbours"] = "head-size"
    sigma_factor: float = Field(default=0.22, gt=0)
    """A head's Gaussian, as a share of its size or of the distance to its 3 nearest neighbours."""
    sigma_px: tuple[PositiveFloat, PositiveFloat] = (2.0, 10.0)
    """The least and the most that it may be."""
    teacher_share: float = Field(default=0.5, ge=0, le=1)
    """With a teacher, how much of the target is its density map in place of the labels."""


class PatchRecipe(Schema):
    size_px: int = Field(default=256, ge=64, multiple_of=32)
    per_step: int = Field(default=8, ge=1)
    longest_side_px: int = Field(default=4096, ge=64)
    """Larger photos are shrunk to this as they are read."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.6)
    typical_head_px: float = Field(default=14.0, ge=0)
    """Zoom leans towards making heads this large. 0 turns that off."""
    any_zoom_share: float = Field(default=0.14, ge=0, le=1)
    """Patches at any zoom from 0.1 to 4, for the head-size output."""
    exact_zoom_share: float = Field(default=0.5, ge=0, le=1)
    """Patches at the nearest of the counter's own scales: ½, 1, 2. Any other zoom blurs a little,
    and a network that has only seen that takes a sharp photo's texture for heads."""
    on_head_share: float = Field(default=0.5, ge=0, le=1)
    """Patches placed on a head rather than anywhere."""
    empty_share: float = Field(default=0.08, ge=0, le=1)
    """Patches from photos with nobody in them, if there are any."""
    grey_share: float = Field(default=0.1, ge=0, le=1)
    degraded_share: float = Field(default=0.25, ge=0, le=1)
    """Patches with blur, noise, dim light or JPEG artefacts."""
    processed_share: float = Field(default=0.0, ge=0, le=1)
    """Patches with more or less sharpness, local contrast and colour, as cameras differ in."""
    disguised_share: float = Field(default=0.0, ge=0, le=1)
    """Patches in which some heads get another hair colour, a hat's, or a blur."""
    tilted_share: float = Field(default=0.0, ge=0, le=1)
    """Patches that are turned and stretched a little."""
    spliced_share: float = Field(default=0.0, ge=0, le=1)
    """Patches whose two sides come from two photos."""
    thinned_share: float = Field(default=0.0, ge=0, le=1)
    """Patches in which bits of a photo of nobody take the place of some of the people."""
    turned_share: float = Field(default=0.0, ge=0, le=1)
    """Patches on their side, upside down or at any angle, as a fisheye or a drone gives them."""
    hard_share: float = Field(default=0.0, ge=0, le=1)
    """Patches in darkness, haze or stage light, streaked, out of focus, or of very few pixels."""
    captioned_share: float = Field(default=0.0, ge=0, le=1)
    """Patches with a line of text over them."""
    mines_empty_photos: bool = False
    """Draw empty photos more often where the network sees people in them, and at any zoom."""
    cache_gib: float = Field(default=2, ge=0)
    """The memory for decoded photos."""


class LossRecipe(Schema):
    kind: Literal["poisson", "euclidean"] = "poisson"
    # The weights of count errors in blocks, by their size in pixels.
    block_weights: dict[Annotated[int, Field(ge=4, le=256)], float] = Field(
        default={32: 0.5, 128: 0.5}
    )
    patch_weight: float = Field(default=0.25, ge=0)
    crowded_from: PositiveFloat | None = None
    """Patches with more people than this weigh less a head, or they would drown out the rest."""
    crowded_by: Literal["count", "labels"] = "count"
    """Whose word is taken for that. The network's own count is unbiased. By the labels, it learns
    quickly to reject textures, but with them some dense crowds."""
    head_size_weight: float = Field(default=20.0, ge=0)
    doubt_weight: float = Field(default=0.5, ge=0)


class ScheduleRecipe(Schema):
    steps: int = Field(ge=1)
    backbone_rate: float = Field(gt=0)
    decoder_rate: float = Field(gt=0)
    rate_factor: float = Field(default=1.0, gt=0)
    """Multiplies both rates."""
    optimiser: Literal["adamw", "muon"] = "adamw"
    """Muon learns faster, but is slow on backbones with many wide matrices, like ConvNeXt."""
    weight_decay: float = Field(default=0.01, ge=0)
    frozen: tuple[str, ...] = ()
    """Patterns for the backbone weights that do not learn."""
    settle_from: float = Field(default=0.65, ge=0, le=1)
    """From this share of the run, batch statistics are frozen and patches are as below."""
    settle_size_px: int = Field(default=384, ge=64, multiple_of=32)
    settle_per_step: int = Field(default=4, ge=1)
    starting_share: float = Field(default=0.0, ge=0, lt=1)
    """The starting model's share in the finished weights, which keeps much of what it knew."""


class ExportRecipe(Schema):
    precision: Literal["int8", "int8-matmul", "float"] = "int8"
    """int8-matmul quantises only matrix products, and suits backbones like ConvNeXt."""
    tile_px: int = Field(default=1536, ge=128, multiple_of=32)
    """Larger pictures are counted in tiles, which bounds memory."""
    longest_side_px: int | None = Field(default=None, ge=64)
    """For a model with no head sizes: larger photos are shrunk to this before counting."""


class Recipe(Schema):
    version: Literal[1, 2, 3] = 3
    name: str
    network: NetworkRecipe
    target: TargetRecipe = TargetRecipe()
    patches: PatchRecipe = PatchRecipe()
    loss: LossRecipe = LossRecipe()
    schedule: ScheduleRecipe
    export: ExportRecipe = ExportRecipe()

    def learning_settings(self) -> dict[str, Any]:
        """What must stay the same for a run to be taken up again."""
        free: dict[str, Any] = {"schedule": {"steps", "starting_share"}, "patches": {"cache_gib"}}
        return self.model_dump(exclude=dict.fromkeys(("version", "name", "export"), True) | free)

    def patches_at(self, progress: float) -> PatchRecipe:
        schedule = self.schedule
        if progress < schedule.settle_from:
            return self.patches
        shape = {"size_px": schedule.settle_size_px, "per_step": schedule.settle_per_step}
        return self.patches.model_copy(update=shape)


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in RECIPE_FOLDER.glob("*.toml"))


def load_recipe(name_or_path: str | Path, parent: Recipe | None = None) -> Recipe:
    """Read a shipped recipe or a TOML file. What it leaves out comes from `parent`."""
    return make_recipe(_read(name_or_path), parent, name_or_path)


def make_recipe(changes: dict[str, Any], parent: Recipe | None, where: object) -> Recipe:
    settings = merge(parent.model_dump(exclude={"version"}) if parent else {}, changes)
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        hint = "" if "network" in settings else ". This recipe needs a model to start from."
        raise TrainingError(f"{where}: {describe_invalid(error)}{hint}") from None
    if recipe.schedule.settle_from > 0:
        return recipe
    # Such a run has no first phase, so the patch shape that it names is meant for the second.
    shape = {
        f"settle_{key}": getattr(recipe.patches, key)
        for key in ("size_px", "per_step")
        if key in changes.get("patches", {}) and f"settle_{key}" not in changes.get("schedule", {})
    }
    return recipe.model_copy(update={"schedule": recipe.schedule.model_copy(update=shape)})


def read_toml(path: Path, choices: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TrainingError(f"{path}: {error.strerror}. Use a TOML file or {choices}.") from None
    except (ValueError, RecursionError) as error:
        raise TrainingError(f"{path}: not valid TOML: {error}") from None


def _read(name_or_path: str | Path) -> dict[str, Any]:
    shipped = shipped_recipes()
    path = RECIPE_FOLDER / f"{name_or_path}.toml" if name_or_path in shipped else Path(name_or_path)
    settings = read_toml(path, f"one of {', '.join(shipped)}")
    base = settings.pop("extends", None)
    if base is not None and base not in shipped:
        raise TrainingError(f"{path}: extends must be one of {', '.join(shipped)}")
    return merge(_read(base) if base else {}, {"name": path.stem} | settings)


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Change single keys in each section. A table inside a section is replaced whole."""
    sections = {
        key: base[key] | value
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | sections
