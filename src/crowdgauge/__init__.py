"""Count crowds in photos and video.

>>> estimate = crowdgauge.load().count("rally.jpg")
>>> estimate.count, estimate.low, estimate.high
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from crowdgauge.errors import CrowdgaugeError as CrowdgaugeError
from crowdgauge.version import __version__ as __version__

# These libraries report usage to their vendors unless told otherwise before they start.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from crowdgauge.counting.counter import CrowdCounter as CrowdCounter
    from crowdgauge.counting.counter import load as load
    from crowdgauge.counting.estimate import Estimate as Estimate
    from crowdgauge.jobs.photos import CountOptions as CountOptions
    from crowdgauge.jobs.photos import count_photos as count_photos
    from crowdgauge.jobs.printing import Printed as Printed
    from crowdgauge.jobs.printing import print_count as print_count
    from crowdgauge.scene.figures import Survey as Survey
    from crowdgauge.scene.figures import ZoneFigures as ZoneFigures
    from crowdgauge.scene.scene import Scene as Scene
    from crowdgauge.scene.scene import load_scene as load_scene
    from crowdgauge.totals.total import Total as Total
    from crowdgauge.totals.total import total as total
    from crowdgauge.totals.views import TotalError as TotalError
    from crowdgauge.watching.observation import Alert as Alert
    from crowdgauge.watching.observation import Observation as Observation
    from crowdgauge.watching.watch import WatchOptions as WatchOptions
    from crowdgauge.watching.watch import watch as watch

# Imported on first use, so that no program waits for a part that it does not call.
_HOMES = {
    "Alert": "watching.observation",
    "CountOptions": "jobs.photos",
    "CrowdCounter": "counting.counter",
    "Estimate": "counting.estimate",
    "Observation": "watching.observation",
    "Printed": "jobs.printing",
    "Scene": "scene.scene",
    "Survey": "scene.figures",
    "Total": "totals.total",
    "TotalError": "totals.views",
    "WatchOptions": "watching.watch",
    "ZoneFigures": "scene.figures",
    "count_photos": "jobs.photos",
    "load": "counting.counter",
    "load_scene": "scene.scene",
    "print_count": "jobs.printing",
    "total": "totals.total",
    "watch": "watching.watch",
}
__all__ = ["CrowdgaugeError", "__version__", *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crowdgauge' has no attribute {name!r}")
    return getattr(import_module(f"crowdgauge.{_HOMES[name]}"), name)
