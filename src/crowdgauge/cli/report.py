from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.terminal import say
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import write_atomically


def report(
    record: Annotated[Path, typer.Argument(help="A watch's --out folder, or a history file.")],
    out: Annotated[Path, typer.Option(help="The page to write.", dir_okay=False)] = Path(
        "report.html"
    ),
    since: Annotated[
        str | None, typer.Option(help="Its start, such as 2025-06-21T18:00.", metavar="TIME")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Its end.", metavar="TIME")] = None,
    camera: Annotated[
        list[str] | None, typer.Option(help="Only this camera or group. It can be repeated.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="Such as Europe/Berlin. By default, this machine's.")
    ] = None,
) -> None:
    """Write a page with the peaks, alerts, blind periods and charts of what was watched."""
    import sqlite3

    from crowdgauge.watching.history import times
    from crowdgauge.watching.history.opening import open_subjects
    from crowdgauge.watching.history.report import report_html

    if out.suffix.lower() not in (".html", ".htm"):
        cause = "it must end in .html. For a PDF, print the page from a browser."
        raise typer.BadParameter(cause, param_hint="--out")
    try:
        clock = times.Clock(times.time_zone(time_zone))
        start, end = (t and times.ms_of(times.parse_time(t, clock.zone)) for t in (since, until))
    except (ValueError, CrowdgaugeError) as error:
        raise typer.BadParameter(str(error)) from None
    if start and end and start >= end:
        raise typer.BadParameter("--since must come before --until")
    with ExitStack() as stack:
        subjects = open_subjects(record, clock, stack)
        titles = [subject.title for subject in subjects]
        for name in set(camera or ()) - set(titles):
            raise CrowdgaugeError(f"{record}: has no camera {name!r}, only {', '.join(titles)}")
        chosen, now = [], times.ms_of(datetime.now(UTC))
        for subject in subjects:
            period = subject.period
            if camera and subject.title not in camera:
                continue
            if (start or end) and not subject.clock.is_known:
                raise CrowdgaugeError(f"{record}: has no clock times. Watch it with --start.")
            if (start or 0) < period.until and period.since < (end or period.until):
                last = min(end or period.until, max(now, period.until))
                period = replace(period, since=start or period.since, until=last)
                chosen.append(replace(subject, period=period))
        if not chosen:
            raise CrowdgaugeError(f"{record}: holds no readings{' then' * bool(start or end)}")
        try:
            write_atomically(out, report_html(chosen, clock))
        except sqlite3.Error as error:
            raise CrowdgaugeError(f"{record}: {error}") from None
        except OSError as error:
            raise CrowdgaugeError(f"{out}: {error.strerror}") from None
    say(f"Wrote {out}")
