"""Telling the camera's own movement from the crowd's."""

import math

import cv2
import numpy as np

from crowdgauge.arrays import Floats, Grey
from crowdgauge.watching.motion.film import Film, Still
from crowdgauge.watching.motion.heads import Heads

_WIDEST_PX = 400
_MOST_MARKS, _FEWEST_MARKS = 50, 10
_AGREES_WITHIN_PX = 0.5
# Shares of the marks that must move as one: on the background, and where people fill the picture.
_MOST_OF_BACKGROUND, _MOST_OF_CROWD = 0.5, 0.75
# Of the picture's longer side. A mounted camera comes back. What goes further is the crowd.
_WIDEST_SWAY = 0.03
_SHAKING = 0.001
_RECENTRES_IN_S = 60.0
# Heads to the left, above, to the right and below.
_BODY = np.array([-1.5, -1, 1.5, 7])


class Steadier:
    def __init__(self) -> None:
        self._sway: Floats = np.eye(2, 3)
        self.is_shaking = False

    def steady(self, film: Film, heads: Heads) -> None:
        """Set each still's `sway`. `heads` are those in the last."""
        first, last = film.stills[0], film.stills[-1]
        # Errors would otherwise add up from beat to beat, and carry the lines away.
        kept = math.exp(-film.seconds / _RECENTRES_IN_S)
        first.sway = np.eye(2, 3) + kept * (self._sway - np.eye(2, 3))
        moves = _moves(film, heads)
        corners = np.array([[0, 0, 1], [*last.size, 1]]).T
        self.is_shaking = np.abs((moves - np.eye(3)) @ corners).max() > _SHAKING * last.size.max()
        to_last = np.vstack([first.sway, (0, 0, 1)])
        to_last = np.linalg.inv(moves[0]) @ to_last
        for still, move in zip(film.stills[1:], moves[1:], strict=True):
            away = (move @ to_last)[:2] - np.eye(2, 3)
            excess = np.abs(away @ corners).max() / (_WIDEST_SWAY * last.size.max())
            still.sway = np.eye(2, 3) + away / max(1, excess)
        self._sway = last.sway


def _moves(film: Film, heads: Heads) -> Floats:
    """From the last still to each, as 3 x 3 matrices. None at all, unless every one is known."""
    last, unmoved = film.stills[-1], np.tile(np.eye(3), (len(film.stills), 1, 1))
    level = max(0, math.ceil(math.log2(last.size.max() / _WIDEST_PX)))
    background = np.full_like(last.halved(level), 255)
    boxes = (np.tile(heads.xy, 2) + heads.size_px[:, None] * _BODY) / 2**level
    for left, top, right, bottom in boxes.astype(int).tolist():
        cv2.rectangle(background, (left, top), (right, bottom), 0, cv2.FILLED)
    for mask, share in ((background, _MOST_OF_BACKGROUND), (None, _MOST_OF_CROWD)):
        if (moves := _moves_of_marks(film, level, mask, share)) is not None:
            moves[:, :2, 2] *= 2**level
            return moves
    return unmoved


def _moves_of_marks(film: Film, level: int, mask: Grey | None, share: float) -> Floats | None:
    grey = film.stills[-1].halved(level)
    marks = cv2.goodFeaturesToTrack(grey, _MOST_MARKS, 0.02, max(grey.shape) / 20, mask=mask)
    if marks is None or len(marks) < _FEWEST_MARKS:
        return None
    moves = [np.eye(3)]
    for still in film.stills[-2::-1]:
        if (move := _move(grey, still, level, marks.astype(np.float32), share)) is None:
            return None
        moves.append(np.vstack([move, (0, 0, 1)]))
    return np.array(moves[::-1])


def _move(grey: Grey, still: Still, level: int, marks: Floats, share: float) -> Floats | None:
    found, is_found, _ = cv2.calcOpticalFlowPyrLK(
        grey, still.halved(level), marks, marks.copy(), winSize=(11, 11), maxLevel=2
    )
    if np.mean(np.abs(found - marks).max(axis=-1) < _AGREES_WITHIN_PX / 5) >= share:
        return np.eye(2, 3)
    move, agree = cv2.estimateAffinePartial2D(
        marks, found, ransacReprojThreshold=_AGREES_WITHIN_PX, maxIters=100
    )
    return None if move is None or np.mean(agree * is_found) < share else np.asarray(move)
