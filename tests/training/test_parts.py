import copy
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from crowdgauge import CrowdgaugeError
from crowdgauge.datasets.samples import Sample
from crowdgauge.datasets.targets import density_target
from crowdgauge.training.networks import build_network, normalise
from crowdgauge.training.patches import PatchSource
from crowdgauge.training.photo_cache import PhotoCache
from crowdgauge.training.recipe import load_recipe
from crowdgauge.training.rounding import with_rounded_matrices
from crowdgauge.training.sampling import PhotoGroup


def source_of(sample, teacher=None):
    return PatchSource([PhotoGroup([sample], 1)], load_recipe("fast"), teacher)


def patch_recipe(**changes):
    return load_recipe("fast").patches.model_copy(update={"hard_share": 0} | changes)


@pytest.fixture(scope="module")
def dots(tmp_path_factory):
    """White squares on black, each labelled at its centre."""
    heads = np.array([(x, y) for x in range(30, 600, 60) for y in range(30, 240, 60)], np.float32)
    rgb = np.zeros((240, 600, 3), np.uint8)
    for x, y in heads.astype(int):
        rgb[y - 10 : y + 10, x - 10 : x + 10] = 255
    path = tmp_path_factory.mktemp("dots") / "dots.png"
    Image.fromarray(rgb).save(path)
    return Sample(path, heads)


@pytest.fixture(scope="module")
def patches(dots):
    return source_of(dots)


@given(st.integers(0, 10**6))
def test_a_patchs_target_holds_whole_heads_and_lies_on_them(patches, seed):
    patch = patches.draw(patch_recipe(), [seed])
    people = patch.density.sum()
    assert people == pytest.approx(round(people), abs=1e-2)
    light = patch.rgb.reshape(64, 4, 64, 4, 3).mean(axis=(1, 3, 4))
    assert people == 0 or (light * patch.density).sum() / people > light.mean()


def varied(**shares):
    plain = {"zoom": (1, 1), "typical_head_px": 0, "any_zoom_share": 0, "degraded_share": 0}
    return patch_recipe(**plain | shares)


def test_thinning_takes_a_head_out_of_the_picture_and_of_the_target_alike(dots, tmp_path):
    Image.new("RGB", (300, 300)).save(tmp_path / "nobody.png")
    nobody = Sample(tmp_path / "nobody.png", np.zeros((0, 2), np.float32))
    groups = [PhotoGroup([dots], 1), PhotoGroup([nobody], 1e-6)]
    source = PatchSource(groups, load_recipe("fast").model_copy(update={"patches": mining()}))
    whole, thinned = (
        [source.draw(mining(thinned_share=share), [seed]) for seed in range(20)] for share in (0, 1)
    )

    def kept(measure):
        return sum(map(measure, thinned)) / sum(map(measure, whole))

    people = kept(lambda patch: patch.density.sum())
    assert 0.2 < people < 0.8
    assert people == pytest.approx(kept(lambda patch: (patch.rgb > 128).sum()), abs=0.08)


def mining(**shares):
    return varied(mines_empty_photos=True, **shares)


@given(st.integers(0, 10**6), st.sampled_from(["tilted_share", "spliced_share", "turned_share"]))
def test_a_rearranged_patch_keeps_its_target_on_the_heads(patches, seed, share):
    patch = patches.draw(varied(**{share: 1}), [seed])
    lit = patch.rgb.reshape(64, 4, 64, 4, 3).mean(axis=(1, 3, 4)) > 128
    assert patch.density.sum() == pytest.approx(lit.sum() / 25, rel=0.25)
    assert patch.density[lit].mean() > 4 * patch.density[~lit].mean()
    assert patch.log2_head_px.shape == (16, 16)
    assert patch.labelled.sum() == pytest.approx(patch.density.sum(), rel=0.1)


def test_disguise_lightens_some_dark_heads_and_keeps_every_label(dots, tmp_path):
    ImageOps.invert(Image.open(dots.image_path)).save(tmp_path / "dark.png")
    source = source_of(Sample(tmp_path / "dark.png", dots.points_xy))
    shades = {0: [], 1: []}
    for share, seed in itertools.product(shades, range(5)):
        patch = source.draw(varied(disguised_share=share), [seed])
        assert patch.density.sum() == pytest.approx(source.draw(varied(), [seed]).density.sum())
        shades[share] += list(patch.rgb[::4, ::4].mean(axis=2)[patch.density > 0.022])
    assert np.mean(np.greater(shades[0], 60)) < 0.05
    assert 0.2 < np.mean(np.greater(shades[1], 60)) < 0.8


def test_large_photos_are_shrunk_with_their_labels_and_the_cache_is_bounded(dots):
    cache = PhotoCache(longest_side_px=300, capacity_bytes=150_000, evens_light=False)
    first = cache.get(dots)
    assert first.rgb.shape == (120, 300, 3)
    assert np.allclose(first.points_xy, dots.points_xy / 2)
    assert cache.get(dots) is first
    cache.get(Sample(dots.image_path, dots.points_xy))
    assert cache.get(dots) is not first


@pytest.mark.parametrize(
    ("recipe", "lateral"), [("deep-fusion", 256 * 512 + 512), ("conv5-only", 0)]
)
def test_the_network_has_exactly_the_papers_layers(recipe, lateral):
    network = build_network(load_recipe(recipe).network, pretrained=False)
    density = network(torch.zeros(1, 3, 64, 96)).density
    vgg16, doubling, smoothing, prediction = 14_714_688, 512 * 512 * 4 + 512, 512 * 513, 513
    expected = vgg16 + 2 * doubling + lateral + smoothing + prediction
    assert sum(parameter.numel() for parameter in network.parameters()) == expected
    assert density.shape == (1, 1, 16, 24)


def test_matrices_are_rounded_to_7_bits_with_far_less_error_than_plain_rounding(crowd):
    class ChannelsLast(torch.nn.Module):
        def forward(self, maps):
            return maps.movedim(1, -1)

    torch.manual_seed(0)
    features, matrix = torch.nn.Conv2d(3, 48, 5, 4), torch.nn.Linear(48, 16)
    network = torch.nn.Sequential(features, ChannelsLast(), matrix).requires_grad_(False)
    rounded = with_rounded_matrices(network, [crowd[:176].copy()])
    steps = matrix.weight.abs().amax(dim=1, keepdim=True) / 64
    assert torch.allclose(
        rounded[-1].weight / steps, (rounded[-1].weight / steps).round(), atol=1e-3
    )

    plain = copy.deepcopy(network)
    plain[-1].weight.copy_((matrix.weight / steps).round() * steps)
    unseen = normalise(torch.tensor(crowd[184:])[None])
    errors = [(other(unseen) - network(unseen)).abs().mean() for other in (rounded, plain)]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "fast"\n[patches]\nsize = 3', "patches.size: unknown key"),
        ('extends = "fast"\nnetwork = {strides = [8, 32]}', "strides must"),
        ('extends = "quick"', "extends must be one of"),
        ("steps = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(CrowdgaugeError, match=f"r.toml: .*{message}"):
        load_recipe(tmp_path / "r.toml")


@pytest.fixture(scope="module")
def teacher(dots):
    """It knows the labels, on a grid that lines up with neither the photo nor the patch."""
    density = density_target(dots.points_xy, np.full(len(dots.points_xy), 3.0), 600, 240, 3)
    return SimpleNamespace(count=lambda rgb: SimpleNamespace(density_map=2 * density))


@given(st.integers(0, 10**6))
def test_a_teachers_map_is_mixed_in_where_the_heads_are(dots, patches, teacher, seed):
    plain = patches.draw(patch_recipe(), [seed]).density
    taught = source_of(dots, teacher).draw(patch_recipe(), [seed])
    assert taught.labelled.sum() == pytest.approx(plain.sum(), abs=1e-2)
    cut_heads = 1 + 2 * float(plain.sum()) ** 0.5
    assert taught.density.min() >= 0
    assert taught.density.sum() == pytest.approx(1.5 * plain.sum(), abs=cut_heads)
    light = taught.rgb.reshape(64, 4, 64, 4, 3).mean(axis=(1, 3, 4))
    assert plain.sum() < 0.5 or np.average(light, weights=taught.density) > light.mean()
