"""Reading a report as its reader does."""

import html
import re
from contextlib import ExitStack
from datetime import UTC

from crowdgauge.watching.history.opening import open_subjects
from crowdgauge.watching.history.report import report_html
from crowdgauge.watching.history.times import Clock


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


def report_of(path):
    with ExitStack() as stack:
        return words_of(report_html(open_subjects(path, Clock(UTC), stack), Clock(UTC)))
