"""Images for HITs. Nothing but the pixels is kept, so nothing else can give a control away."""

import hashlib
import io
from pathlib import Path

from PIL import Image, ImageOps, ImageSequence
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from sqlalchemy import select

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.identifiers import seal
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.tables import MEDIA

PNG_MODES = {"1", "L", "LA", "I;16", "P", "RGB", "RGBA"}
DESCRIBES_PIXELS = {"transparency", "duration", "loop"}


def add(market: Marketplace, path: Path) -> str:
    """Store the image unless it is there already, and give its address from the site's root."""
    try:
        original = path.read_bytes()
        name = seal(market.secret, "media", hashlib.sha256(original).hexdigest())
        if not market.read(lambda tx: tx.scalar(select(MEDIA.c.name).filter_by(name=name))):
            content, content_type = without_metadata(original)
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


def without_metadata(original: bytes) -> tuple[bytes, str]:
    """The image and its content type. A JPEG keeps its own quantisation; all else becomes PNG."""
    out = io.BytesIO()
    with Image.open(io.BytesIO(original)) as image:
        # By class, because many cameras' JPEGs open as the format MPO.
        if isinstance(image, JpegImageFile):
            upright = ImageOps.exif_transpose(image)
            upright.info.clear()
            upright.save(out, "JPEG", qtables=image.quantization, subsampling=get_sampling(image))
            return out.getvalue(), "image/jpeg"
        animated = image.format in {"GIF", "PNG", "WEBP"} and getattr(image, "is_animated", False)
        frames = ImageSequence.Iterator(image) if animated else [image]
        first, *rest = (_bare(frame, animated) for frame in frames)
        first.save(out, "PNG", save_all=animated, append_images=rest)
    return out.getvalue(), "image/png"


def _bare(frame: Image.Image, animated: bool) -> Image.Image:
    upright = ImageOps.exif_transpose(frame)
    if animated or upright.mode not in PNG_MODES:
        upright = upright.convert("RGBA" if animated else "RGB")
    upright.info = {key: value for key, value in upright.info.items() if key in DESCRIBES_PIXELS}
    return upright
