from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.options import Model, WebhookOption, webhook_receivers
from crowdgauge.cli.terminal import need_extra


def serve(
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
    cameras: Annotated[Path | None, typer.Option(help="A JSON file of cameras to watch.")] = None,
    history: Annotated[
        Path | None,
        typer.Option(
            help="The SQLite file for their history. By default, beside the cameras file."
        ),
    ] = None,
    webhook: WebhookOption = None,
) -> None:
    """Start the web page and the HTTP API."""
    need_extra("web", "fastapi", "uvicorn", "prometheus_client", "python_multipart")
    from crowdgauge.web.server import ServeOptions, run_server

    file = cameras or Path(typer.get_app_dir("crowdgauge"), "cameras.json")
    names, receivers = tuple(allow_host or ()), webhook_receivers(webhook)
    try:
        options = ServeOptions(
            file, host, port, token, names, model, history, receivers, bool(cameras)
        )
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    run_server(options)
