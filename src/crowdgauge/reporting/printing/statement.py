"""The figure to quote, rounded no finer than its range warrants, and what it rests on."""

import math
from pathlib import PureWindowsPath

from crowdgauge.checking.review import Review
from crowdgauge.counting.doubt import in_words


def rounded_figures(count: float, low: float | None, high: float | None) -> tuple[int, ...]:
    """The count and, if there is one, its range, which is rounded outwards."""
    width = count / 2 if low is None or high is None else high - low
    coarsest = max(1, width / 8)
    step = 10 ** math.floor(math.log10(coarsest))
    step *= 5 if 5 * step <= coarsest else 1
    span = () if low is None or high is None else (math.floor(low / step), math.ceil(high / step))
    return tuple(steps * step for steps in (round(count / step), *span))


def headline(review: Review) -> str:
    best = review.checked or review.survey.estimate
    return quoted(best.count, best.low, best.high)


def quoted(exact: float, low: float | None, high: float | None) -> str:
    count, *span = rounded_figures(exact, low, high)
    people = "1 person" if count == 1 else f"{count:,} people"
    if span and span[0] == span[1]:
        return people
    return f"About {people}" + (" (90% range {:,} to {:,})".format(*span) if span else "")


def basis(review: Review) -> str:
    counted, sample = review.work.counted, review.work.sample
    text = f"Counted by crowdgauge {counted.version}, model {model_name(review)}."
    if review.is_corrected:
        text += f" Dots added: {review.corrected.added:,}; removed: {review.corrected.removed:,}."
    if review.checked and sample:
        return (
            f"{text} Checked in {len(sample.checked)} of {sample.tiles_in_all:,} tiles, drawn at "
            f"random. Before the check: {review.survey.estimate.count:,.0f}."
        )
    doubts = "; ".join(in_words(review.survey.estimate.doubts))
    return f"{text} Not checked by sampling." + (f" Take care: {doubts}." if doubts else "")


def model_name(review: Review) -> str:
    """A published picture should not show the folders that a model file lay in."""
    return PureWindowsPath(review.work.counted.model).name
