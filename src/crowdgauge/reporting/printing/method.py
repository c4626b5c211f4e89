"""One page that says how a count was made, so that somebody else can make it again."""

import hashlib
from base64 import b64encode
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdgauge.arrays import Rgb
from crowdgauge.checking.review import Review
from crowdgauge.checking.total import FEWEST_TILES
from crowdgauge.counting.doubt import in_words
from crowdgauge.reporting.overlay import fit_within, jpeg
from crowdgauge.reporting.printing.options import Layer
from crowdgauge.reporting.printing.picture import marked_photo
from crowdgauge.reporting.printing.statement import headline, model_name

_PICTURE_PX = 1800


def method_html(review: Review, rgb: Rgb, credit: str) -> bytes:
    pages = Environment(
        loader=PackageLoader("crowdgauge.reporting.printing", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    pages.filters["whole"] = "{:,.0f}".format
    picture, _ = marked_photo(review, fit_within(rgb, _PICTURE_PX), Layer.DOTS)
    page = pages.get_template("method.html").render(
        review=review,
        headline=headline(review),
        model=model_name(review),
        doubts=in_words(review.survey.estimate.doubts),
        credit=credit,
        picture=b64encode(jpeg(picture)).decode(),
        fewest_tiles=FEWEST_TILES,
        work_sha256=hashlib.sha256(review.work.as_file()).hexdigest(),
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M UTC%z"),
    )
    return page.encode(errors="replace")
