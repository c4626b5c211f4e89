from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from crowdgauge.cli.options import (
    Model,
    MqttOption,
    NotifyOption,
    NotifyPictureOption,
    RemindOption,
    WebhookOption,
    number,
    receivers_for,
)
from crowdgauge.cli.terminal import need_extra

Addresses = TypeVar("Addresses")


def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(help="0 takes any free port.", min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="CROWDGAUGE_TOKEN", help="The password that requests must carry."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name by which browsers reach this machine.")
    ] = None,
    model: Model = "fast",
    cameras: Annotated[
        Path | None,
        typer.Option(
            help="The JSON file of cameras, made if absent. By default, in your settings folder."
        ),
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Watch a rendered crowd. Nothing is kept afterwards.")
    ] = False,
    history: Annotated[
        Path | None,
        typer.Option(
            help="The SQLite file for their history. By default, beside the cameras file."
        ),
    ] = None,
    keep_days: Annotated[
        float, number("Days after which readings are rolled up to minutes. Peaks stay.", 1)
    ] = 3,
    thin_earlier: Annotated[
        bool,
        typer.Option(
            "--thin-earlier",
            help="Also roll up what releases up to 0.3.0 stored, which is otherwise kept whole.",
        ),
    ] = False,
    webhook: WebhookOption = None,
    notify: NotifyOption = None,
    notify_with_picture: NotifyPictureOption = None,
    remind_every: RemindOption = 5,
    mqtt: MqttOption = None,
) -> None:
    """Start the web page and the HTTP API, and watch the cameras."""
    if demo and (cameras or history):
        raise typer.BadParameter("--demo has cameras of its own; leave out --cameras and --history")
    need_extra("web", "fastapi", "uvicorn", "prometheus_client", "python_multipart")
    from crowdgauge.watching.history.rollup import Retention
    from crowdgauge.web.server import ServeOptions, run_server

    def unless_for_real_alerts(name: str, addresses: Addresses) -> Addresses | None:
        """The demo's alerts go only where this very command sends them."""
        origin = context.get_parameter_source(name)
        return None if demo and origin and origin.name == "ENVIRONMENT" else addresses

    receivers = receivers_for(
        unless_for_real_alerts("webhook", webhook),
        unless_for_real_alerts("notify", notify),
        unless_for_real_alerts("notify_with_picture", notify_with_picture),
        remind_every,
        unless_for_real_alerts("mqtt", mqtt),
    )
    with ExitStack() as stack:
        if demo:
            from crowdgauge.demo.venue import demo_cameras

            cameras = stack.enter_context(demo_cameras())
        try:
            options = ServeOptions(
                cameras or Path(typer.get_app_dir("crowdgauge"), "cameras.json"),
                host,
                port,
                token,
                tuple(allow_host or ()),
                model,
                history,
                receivers,
                Retention(keep_days, thin_earlier),
                is_cameras_named=cameras is not None,
            )
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        run_server(options)
