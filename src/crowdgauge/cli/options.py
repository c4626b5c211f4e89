"""The options that more than one command takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from crowdgauge.cli.terminal import need_extra
from crowdgauge.reporting.row_formats import Format

if TYPE_CHECKING:
    from crowdgauge.watching.sinks.courier import Receiver

_LARGEST_NUMBER = 100_000_000


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, in place of dropping the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            takes_one = not (option.multiple or getattr(option, "is_flag", True))
            if takes_one and given.count(option) > 1:
                raise typer.BadParameter(
                    "it can be given only once", ctx, param_hint=option.opts[0]
                )
        return super().parse_args(ctx, args)


def number(
    help_text: str, least: float, most: float | None = None, *names: str
) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        *names, help=help_text, min=least, max=most, callback=_usable, metavar="NUMBER"
    )
    return option


def _usable(value: float | None) -> float | None:
    if value is not None and not value <= _LARGEST_NUMBER:  # which NaN is not either
        raise typer.BadParameter(f"must be a number up to {_LARGEST_NUMBER:,}")
    return value


Model = Annotated[
    str, typer.Option(help="fast, accurate, deep-fusion, a model file or a run's folder.")
]
SceneOption = Annotated[
    Path | None, typer.Option("--scene", help="A scene file: zones, ignored regions and metres.")
]
PointsOption = Annotated[bool, typer.Option("--points", help="Add each head's position.")]
Scale = Annotated[
    float | None, number("Resize by this factor, in place of the automatic choice.", 0.01, 8)
]
FormatOption = Annotated[
    Format, typer.Option("--format", help="How to write the results.", case_sensitive=False)
]
DatasetArgument = Annotated[Path, typer.Argument(help="A label file, or a folder of labels.")]
Skip = Annotated[
    list[str] | None,
    typer.Option(help="A photo's file name, or several with commas, to leave out of the scores."),
]
WebhookOption = Annotated[
    str | None,
    typer.Option(envvar="CROWDGAUGE_WEBHOOK", help="Post alerts and camera faults to this URL."),
]
NotifyOption = Annotated[
    list[str] | None,
    typer.Option(
        envvar="CROWDGAUGE_NOTIFY",
        metavar="URL",
        help="Tell people: a Slack, Discord or Teams webhook, or any Apprise address. Repeatable.",
    ),
]
NotifyPictureOption = Annotated[
    list[str] | None,
    typer.Option(
        envvar="CROWDGAUGE_NOTIFY_WITH_PICTURE",
        metavar="URL",
        help="Like --notify, and this address also gets the camera's picture with each alert.",
    ),
]
RemindOption = Annotated[
    float, number("Minutes between reminders of a limit that stands. 0 sends none.", 0)
]
MqttOption = Annotated[
    str | None,
    typer.Option(
        envvar="CROWDGAUGE_MQTT",
        metavar="URL",
        help="Publish figures and alerts to this broker: mqtt://user:password@host.",
    ),
]


def receivers_for(
    webhook: str | None,
    notify: list[str] | None,
    notify_with_picture: list[str] | None,
    remind_every: float,
    mqtt: str | None,
) -> "list[Receiver]":
    """Checks the addresses, and connects to none of them."""
    receivers: list[Receiver] = []
    if webhook:
        from crowdgauge.watching.sinks.webhook import Webhook

        receivers.append(Webhook(webhook))
    if notify or notify_with_picture:
        need_extra("notify", "apprise")
        from crowdgauge.watching.sinks.notify import notifiers

        receivers += notifiers(notify or (), notify_with_picture or (), 60 * remind_every)
    if mqtt:
        need_extra("mqtt", "paho")
        from crowdgauge.watching.sinks.mqtt.publisher import Mqtt

        receivers.append(Mqtt(mqtt))
    return receivers


def skipped_names(skip: list[str] | None) -> list[str]:
    return [name.strip() for names in skip or () for name in names.split(",") if name.strip()]
