"""Why floor points are refused, and which of them to look at."""

from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.floor_points import FloorPoints
from crowdgauge.scene.slips import Explanation

_HEIGHT = "ground.camera_height_m"


def blame(suspects: list[Explanation], points: FloorPoints) -> FieldError:
    if not suspects:
        return no_camera()
    first, *rest = suspects
    if len(first.points) == 2:
        is_clear = all(len(other.points) < 2 for other in rest)
        return swapped(*first.points) if is_clear else out_of_order()
    others = [other for other in rest if len(other.points) < 2]
    if first.blames_height:
        return _wrong_height(points, first.fit.height_m, tuple(map(_field, others)))
    return _wrong_point(points, first, others)


def _wrong_point(points: FloorPoints, slip: Explanation, others: list[Explanation]) -> FieldError:
    (index,) = slip.points
    x, y = points.spots_m(slip.fit)[index].round(1) + 0.0
    miss_m = abs(slip.fit.to_floor(points.pixels) - points.metres)[index]
    witnesses = "the other points and the height" if points.usual.height_m else "the other points"
    cause = (
        f"lies {miss_m:.1f} m from where {witnesses} put it, near x {x}, y {y}. "
        "Check its mark and its metres."
    )
    plain, also = f"Point {index + 1} {cause}", tuple(map(_field, others))
    if others:
        names = (f"point {one.points[0] + 1}" if one.points else "the height" for one in others)
        cause += f" If they are right, check {' and '.join(also)}."
        plain += f" If they are right, check {' and '.join(names)}."
    if len(points) == 4:
        cause += " If all is right, add a fifth point, or set lens.cropped for a cropped picture."
        plain += " If all is right, add a fifth point."
    return FieldError(_field(slip), cause, plain, also)


def _wrong_height(points: FloorPoints, implied_m: float, also: tuple[str, ...]) -> FieldError:
    cause = (
        f"is {points.usual.height_m:g} m, but the floor points put the camera at "
        f"{implied_m:.1f} m. Are both in metres?"
    )
    cause += " If so, check each floor point." if also else ""
    return FieldError(_HEIGHT, cause, f"The height {cause}", also)


def needs_height() -> FieldError:
    return FieldError(
        _HEIGHT,
        "cannot be derived from these points, so please give it. Without it, people/m² would "
        "read too low.",
        "The camera's height cannot be worked out from these points. Check them, and type it.",
    )


def no_camera() -> FieldError:
    return FieldError(
        "ground",
        "no real camera fits these points. More than one of them, or the height, is wrong, or "
        "the floor is not flat.",
    )


def on_a_line(field: str) -> FieldError:
    cause = "needs four points of which no three lie on a line"
    return FieldError(f"ground.{field}", cause, f"The floor {cause}. Check their {_PLAIN[field]}.")


_PLAIN = {"pixels": "marks", "metres": "metres"}
_ORDER = "the points are not in the same order as ground.pixels"


def out_of_order() -> FieldError:
    plain = "The metres are not in the same order as the marks on the picture."
    return FieldError("ground.metres", _ORDER, plain)


def swapped(one: int, other: int) -> FieldError:
    return FieldError(
        "ground.metres",
        f"{_ORDER}: [{one}] and [{other}] seem to have changed places",
        f"The metres of points {one + 1} and {other + 1} seem to have changed places.",
        (f"ground.pixels[{one}]", f"ground.pixels[{other}]"),
    )


def _field(suspect: Explanation) -> str:
    return _HEIGHT if suspect.blames_height else f"ground.pixels[{suspect.points[0]}]"
