"""A receiver that is read by people."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.watching.observation import AlertKey, Observation
from crowdgauge.watching.pictures import draw_observation
from crowdgauge.watching.sinks.courier import DeliveryError, Receiver
from crowdgauge.watching.sinks.messages import Message, Told
from crowdgauge.watching.sinks.notify.pacing import Pacing
from crowdgauge.watching.sinks.notify.wording import trial_words, words_for

if TYPE_CHECKING:
    from crowdgauge.watching.sinks.notify.target import Target

_MOST_PICTURES_WAITING = 8


class Notifier:
    takes_statuses = True

    def __init__(self, target: "Target", sends_pictures: bool, remind_every_s: float) -> None:
        self.target, self.address = target, target.identity[:8]
        self.name = f"{target.service} notification {self.address}"
        self._sends_pictures, self._remind_every_s = sends_pictures, remind_every_s
        self._pacing: dict[str, Pacing] = {}
        # By message. They wait in memory alone, since nobody asked for them to be stored.
        self._pictures: dict[str, Observation] = {}

    def news(
        self, seen: Observation, told: Told, wants_reminder: Callable[[AlertKey], bool]
    ) -> tuple[list[Message], Told]:
        pacing = self._pacing.setdefault(seen.source, Pacing(self._remind_every_s))
        messages, told = pacing.news(seen, told, wants_reminder)
        for message in messages:
            if self._sends_pictures and message.alert and message.alert.event == "raised":
                self._pictures[message.id] = seen
        for oldest in list(self._pictures)[:-_MOST_PICTURES_WAITING]:
            self._pictures.pop(oldest, None)
        return messages, told

    def deliver(self, message: Message) -> None:
        # One try only, so that a picture which the service refuses never holds back the words.
        seen = self._pictures.pop(message.id, None)
        self.target.send(words_for(message), _jpeg(seen) if seen else None)


def notifiers(
    urls: Sequence[str], picture_urls: Sequence[str] = (), remind_every_s: float = 0
) -> list[Receiver]:
    from crowdgauge.watching.sinks.notify.target import Target

    found: dict[str, Receiver] = {}
    for option, given in (("--notify", urls), ("--notify-with-picture", picture_urls)):
        for number, url in enumerate(given, start=1):
            which = f"{option} number {number}" if len(given) > 1 else option
            target, with_picture = Target(url, which), option != "--notify"
            if with_picture and not target.takes_pictures:
                raise CrowdgaugeError(
                    f"{which}: this {target.service} address takes no pictures. Use --notify."
                )
            found[target.identity] = Notifier(target, with_picture, remind_every_s)
    return list(found.values())


@dataclass(frozen=True)
class Trial:
    target: str
    error: str | None = None


def send_test(receivers: Sequence[object]) -> list[Trial]:
    """Send one message, at once and only once, to each receiver that people read."""

    def tried(notifier: Notifier) -> Trial:
        service = notifier.target.service
        twins = [one for one in chosen if one.target.service == service]
        name = f"{service} {twins.index(notifier) + 1}" if len(twins) > 1 else service
        try:
            notifier.target.send(trial_words())
        except DeliveryError as error:
            return Trial(name, str(error))
        return Trial(name)

    chosen = [one for one in receivers if isinstance(one, Notifier)]
    with ThreadPoolExecutor(len(chosen) or 1) as pool:
        return list(pool.map(tried, chosen))


def _jpeg(seen: Observation) -> bytes | None:
    if seen.rgb is None:
        return None
    picture, jpeg = draw_observation(seen, seen.rgb), io.BytesIO()
    picture.thumbnail((1280, 1280))
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
