from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.options import (
    FormatOption,
    Model,
    MqttOption,
    NotifyOption,
    NotifyPictureOption,
    PointsOption,
    RemindOption,
    Scale,
    SceneOption,
    WebhookOption,
    number,
    receivers_for,
)
from crowdgauge.cli.terminal import row_output, say
from crowdgauge.reporting.row_formats import WATCH_COLUMNS, Format, RowFormatter


def watch(
    source: Annotated[
        str,
        typer.Argument(
            envvar="CROWDGAUGE_SOURCE",
            help="A video file, a folder of frames, a camera's address or a webcam's number.",
        ),
    ],
    model: Model = "fast",
    scene_file: SceneOption = None,
    every: Annotated[float, number("Seconds between counts. 0 counts every frame.", 0)] = 1.0,
    points: PointsOption = False,
    scale: Scale = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for rows, an annotated video, a chart and a summary.", file_okay=False
        ),
    ] = None,
    video: Annotated[bool, typer.Option(help="With --no-video, --out stores no pictures.")] = True,
    webhook: WebhookOption = None,
    notify: NotifyOption = None,
    notify_with_picture: NotifyPictureOption = None,
    remind_every: RemindOption = 5,
    mqtt: MqttOption = None,
    name: Annotated[str | None, typer.Option(help="What rows call this camera.")] = None,
    fps: Annotated[
        float | None, number("The frame rate of a folder of frames (1) or a bare stream.", 1e-6)
    ] = None,
    stall_after: Annotated[float, number("Seconds without a frame that mean no signal.", 0.1)] = 3,
    rotate: Annotated[int, typer.Option(help="Turn clockwise: 90, 180 or 270 degrees.")] = 0,
    aspect: Annotated[
        str | None, typer.Option(help="The true shape of a squeezed picture, such as 16:9.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(help="A PEM file with the camera's own TLS certificate.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            help="When a recording began, such as 2025-06-21T19:30. By default, its own time.",
            metavar="TIME",
        ),
    ] = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Count a video or a live camera over time, and raise alerts. Ctrl-C stops it."""
    from crowdgauge.scene.figures import LineFigures
    from crowdgauge.scene.scene import load_scene
    from crowdgauge.watching.history.times import parse_time, time_zone
    from crowdgauge.watching.loop import Sink
    from crowdgauge.watching.observation import AlertState
    from crowdgauge.watching.table import table_lines
    from crowdgauge.watching.watch import Watch, WatchOptions

    scene = load_scene(scene_file) if scene_file else None
    try:
        began = None if start is None else parse_time(start, time_zone(None))
        reading = fps, stall_after, rotate, aspect, certificate, began
        options = WatchOptions(model, scene, every, points, scale, name, *reading)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    zones, lines = (scene.zone_names, [n.name for n in scene.file.lines]) if scene else ((), [])
    formatter = RowFormatter(kind, WATCH_COLUMNS + ("points",) * points, zones, lines)
    receivers = receivers_for(webhook, notify, notify_with_picture, remind_every, mqtt)
    faults = set[str | None]()
    with ExitStack() as stack:
        opened = stack.enter_context(closing(Watch(source, options)))
        sinks: list[Sink] = []
        earlier, crossed = AlertState(), tuple[LineFigures, ...]()
        if receivers or (out and opened.is_live):
            from crowdgauge.watching.sinks.outbox import Outbox, outbox_path

            path = outbox_path(out or Path(typer.get_app_dir("crowdgauge")), opened.name)
            sinks.append(outbox := stack.enter_context(closing(Outbox(path, receivers))))
            earlier = outbox.resume(opened.name, scene)
        if out and opened.is_live and lines:
            from crowdgauge.watching.motion.totals import Totals

            sinks.append(totals := stack.enter_context(closing(Totals(out / "totals.json"))))
            crossed = totals.resume(opened.name)
        if out:
            from crowdgauge.watching.sinks.record import WatchRecord

            sinks.append(stack.enter_context(WatchRecord(out, scene, video)))
        write = stack.enter_context(row_output(formatter))
        for seen in stack.enter_context(closing(opened.run(earlier, sinks, crossed))):
            write(seen.row, table_lines(seen))
            if seen.is_damaged and seen.error not in faults:
                faults.add(seen.error)
                say(f"error: {seen.error}")
    raise typer.Exit(1 if faults else 0)
