"""Which photo a patch is cut from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crowdgauge.arrays import Floats
from crowdgauge.datasets.samples import Sample

# People seen in an empty photo's patches: the guess before its first, and the part that is
# remembered at each later one.
_UNTRIED, _REMEMBERED = 0.5, 0.4
# The least keeps every photo in play. The most stops a few mislabelled ones from taking over.
_MINED_ODDS = (0.04, 8.0)
_EMPTY_FRAME_HEADS = 0.25


@dataclass(frozen=True)
class PhotoGroup:
    """Photos that together give a fixed share of the patches."""

    samples: Sequence[Sample]
    share: float
    is_taught: bool = True
    """Whether a teacher's maps are learnt on these."""


def crowds_and_empty(samples: Sequence[Sample], empty_share: float) -> list[PhotoGroup]:
    crowds = PhotoGroup([s for s in samples if len(s.points_xy)], 1 - empty_share)
    empty = PhotoGroup([s for s in samples if not len(s.points_xy)], empty_share)
    return [crowds, empty] if crowds.samples and empty.samples else [PhotoGroup(samples, 1)]


class Lottery:
    """Crowded photos hold more to learn, so they are drawn more often. With mining, so are the
    empty photos in which the network last saw people (hard-negative mining).
    """

    def __init__(self, groups: Sequence[PhotoGroup], is_mined: bool) -> None:
        self.samples = [sample for group in groups for sample in group.samples]
        self._group = np.repeat(np.arange(len(groups)), [len(g.samples) for g in groups])
        self._shares = np.array([group.share for group in groups])
        self._heads = np.array([len(sample.points_xy) for sample in self.samples])
        self._is_mined = (np.bincount(self._group, self._heads) == 0)[self._group] & is_mined
        self.invented = np.full(len(self.samples), _UNTRIED, np.float32)

    @property
    def has_mined_photos(self) -> bool:
        return bool(self._is_mined.any())

    def draw(self, rng: Generator, only_mined: bool = False) -> int:
        mined = np.minimum(self.invented + _MINED_ODDS[0], _MINED_ODDS[1])
        odds = np.where(self._is_mined, mined, np.sqrt(np.maximum(self._heads, _EMPTY_FRAME_HEADS)))
        odds *= (self._shares / np.bincount(self._group, odds))[self._group]
        odds *= self._is_mined | (not only_mined)
        return int(rng.choice(len(odds), p=odds / odds.sum()))

    def note(self, photos: NDArray[np.int64], people: Floats) -> None:
        """Take in one batch: for each cell, its photo's number and the people seen in it."""
        drawn = np.unique(photos)
        seen = np.bincount(photos.ravel(), people.ravel())[drawn]
        self.invented[drawn] = _REMEMBERED * self.invented[drawn] + seen
