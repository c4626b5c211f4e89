"""All that a service keeps beside its cameras file."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from crowdgauge.scene.scene import Scene
from crowdgauge.watching.loop import Sink
from crowdgauge.watching.motion.totals import Totals
from crowdgauge.watching.observation import AlertState
from crowdgauge.watching.sinks.courier import Receiver
from crowdgauge.watching.sinks.history import History
from crowdgauge.watching.sinks.lag import LagReport
from crowdgauge.watching.sinks.outbox import Outbox

_LAST_CHANCE_S = 0.5


class Stores:
    def __init__(self, history: Path, stem: str, receivers: Sequence[Receiver]) -> None:
        with ExitStack() as stack:
            self.totals = Totals(history.with_name(f"{stem}.totals.json"))
            stack.callback(self.totals.close)
            self.history = History(history)
            stack.callback(self.history.close)
            outbox = history.with_name(f"{stem}.outbox")
            self.outbox = Outbox(outbox, [self.history, *receivers], _LAST_CHANCE_S)
            stack.callback(self.outbox.close)
            self._lag = LagReport()
            self.close = stack.pop_all().close

    @property
    def sinks(self) -> list[Sink]:
        return [self.outbox, self.history, self.totals, self._lag]

    def resume(self, source: str, scene: Scene | None) -> AlertState:
        return self.outbox.resume(source, scene, self.history.standing_alerts(source))

    def sources(self) -> set[str]:
        return self.outbox.sources() | self.totals.cameras()

    def retire(self, source: str) -> None:
        """Its history stays."""
        self.outbox.retire(source)
        self.totals.retire(source)
        self._lag.note(source, is_behind=False)
