"""One Apprise address: reading it as users paste it, and sending to it without ever showing it."""

import hashlib
import logging
import re
import threading

from apprise import Apprise, AppriseAsset, NotifyFormat
from apprise.attachment.memory import AttachMemory

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.notify.wording import Words

_DISCORD = re.compile(r"^https://(?:ptb\.|canary\.)?discord(?:app)?\.com/api/(?:v\d+/)?", re.I)
_RETIRED_TEAMS = re.compile(r"https://[\w.-]*office(?:365)?\.com/webhook", re.I)
_PASSWORD = re.compile(r"(?<=\w):[^/@]*(?=@)|(?<=[?&])pass(?:word)?=[^&]*")
_HTTP_STATUS = re.compile(r"error=([3-5]\d\d)\b")

# Its lines can hold an address, and it must not reach a handler that another library set up.
logging.getLogger("apprise").propagate = False


class Target:
    def __init__(self, url: str, option: str) -> None:
        """`option` says which address this is, in errors."""
        url = _as_apprise_takes_it(url)
        # With no icons, readers' apps fetch nothing from a third party.
        asset = AppriseAsset(
            app_id="crowdgauge",
            app_desc="crowdgauge",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
        )
        service = Apprise.instantiate(url, asset)
        if service is None:
            raise CrowdgaugeError(f"{option}: {_what_is_wrong(url)}")
        if "redirect=" not in url:
            service.redirects = False  # the message would go where the user did not name
        name = str(service.service_name)
        self.service = "Teams" if "MSTeams" in name else name
        self.identity = hashlib.sha256(_PASSWORD.sub("", url).encode(errors="replace")).hexdigest()
        is_slack_hook = name == "Slack" and getattr(service, "mode", None) != "bot"
        self.takes_pictures = service.attachment_support and not is_slack_hook
        # Our words hold no Markdown, and not every service that reads it takes its backslashes.
        reads_markdown = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        self._format = None if reads_markdown else NotifyFormat.TEXT
        self._apprise, self._sending = Apprise(service, asset), threading.Lock()

    def send(self, words: Words, jpeg: bytes | None = None) -> None:
        picture = AttachMemory(jpeg, name="camera.jpg", mimetype="image/jpeg") if jpeg else None
        with (
            self._sending,
            self._apprise.notify(
                words.body, words.title, words.urgency, self._format, attach=picture
            ) as result,
        ):
            if result:
                return
            said = " ".join(entry.message for entry in result.logs())
        # Only the kind of failure is passed on.
        if status := _HTTP_STATUS.search(said):
            raise DeliveryError.of_status(int(status[1]))
        raise DeliveryError("no connection" if "onnect" in said else "it was not accepted")


def _as_apprise_takes_it(url: str) -> str:
    url = url.strip().strip("<>\"'“”").replace("&amp;", "&")
    if _DISCORD.match(url):
        return _DISCORD.sub("https://discord.com/api/", url).replace("thread_id=", "thread=")
    return url


def _what_is_wrong(url: str) -> str:
    if _RETIRED_TEAMS.match(url):
        return (
            "this is an Office 365 connector, which Microsoft has retired. In Teams, add the "
            'workflow "Send webhook alerts to a channel", and give its address.'
        )
    if url.lower().startswith("http"):
        return (
            "not the whole webhook address of a service that is known. Copy it again, in quotes. "
            "For a program of your own, use --webhook."
        )
    return (
        "not an address that Apprise can use. Give a Slack, Discord or Teams webhook, or one such "
        "as mailtos://user:password@example.org, tgram://TOKEN/CHAT or ntfys://HOST/TOPIC."
    )
