"""A watch's `context.json`: what its report needs, and its rows do not say."""

import json
import struct
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass, field
from pathlib import Path

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import write_atomically
from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.setups import SETUPS, Setup
from crowdgauge.watching.observation import Observation

_VERSION = 1


@dataclass
class Context:
    setup: Setup = field(default_factory=Setup)
    crowd: CrowdMap = field(default_factory=CrowdMap)

    def add(self, seen: Observation) -> None:
        self.setup = self.setup.after(seen)
        if seen.survey and seen.status == "ok":
            self.crowd.add(seen.survey.estimate)

    def save(self, path: Path) -> None:
        crowd = self.crowd
        packed = b64encode(crowd.pack()).decode() if crowd.readings else None
        content = {"version": _VERSION, "setup": asdict(self.setup)}
        write_atomically(path, json.dumps(content | {"readings": crowd.readings, "crowd": packed}))


def read_context(path: Path) -> Context | None:
    """Releases up to 0.3.0 wrote none."""
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_bytes())
        if content["version"] != _VERSION:
            raise CrowdgaugeError(f"{path}: written by a newer release")
        context = Context(SETUPS.validate_python(content["setup"]))
        if content["crowd"]:
            context.crowd = CrowdMap.unpack(b64decode(content["crowd"]), content["readings"])
    except (ValueError, KeyError, TypeError, struct.error, zlib.error):
        raise CrowdgaugeError(f"{path}: damaged. Move it away to do without it.") from None
    return context
