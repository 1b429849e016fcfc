"""Images for HITs. Nothing but the pixels is kept, so nothing else can give a control away."""

import hashlib
from pathlib import Path

from PIL import Image
from sqlalchemy import select

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.pixels import for_browser
from mturk_pipeline.market.identifiers import sign
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.tables import MEDIA

# Part of each name. Raise it when the conversion changes, so that stored images are made again.
CONVERSION = 2


def add(market: Marketplace, path: Path) -> str:
    """Store the image unless it is there already, and give its address from the site's root."""
    try:
        original = path.read_bytes()
        name = sign(market.secret, "media", CONVERSION, hashlib.sha256(original).hexdigest())
        if not market.read(lambda tx: tx.scalar(select(MEDIA.c.name).filter_by(name=name))):
            content, content_type = for_browser(original)
            market.write(
                lambda tx: tx.insert_if_new(
                    MEDIA, name=name, content=content, content_type=content_type
                )
            )
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise PipelineError(
            f"{path} cannot be read as an image. Check that it exists and is a whole PNG, JPEG, "
            "GIF, WebP, BMP or TIFF file."
        ) from error
    return f"/media/{name}"
