"""The images in a frame's cells, as the entries of a request's `images`."""

import os
from mimetypes import guess_type
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ._values import plain

_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")


def is_image(value: Any) -> bool:
    """Whether a cell plainly holds an image, or a list of them. A path may as well be text."""
    match value:
        case bytes():
            return value.startswith(_SIGNATURES) or value[:4] + value[8:12] == b"RIFFWEBP"
        case list() | tuple():
            return bool(value) and is_image(value[0])
        # As the datasets library stores one, and a sound too.
        case {"bytes": data, "path": path}:
            return is_image(data) or str(guess_type(str(path))[0]).startswith("image/")
    return hasattr(value, "getexif") or (getattr(value, "ndim", 0) > 1 and value.dtype == "uint8")


def entries(value: Any, folder: Path) -> list[object]:
    """Images that are in memory go to files in `folder`."""
    match value:
        case str() if value.startswith(("data:", "http://", "https://")):
            return [value]
        case str() | os.PathLike() if str(value).strip():
            return [{"source": {"type": "path", "path": str(Path(value).expanduser().absolute())}}]
        case {"bytes": data, "path": path}:
            return entries(data or path, folder)
        case list() | tuple():
            return [entry for item in value for entry in entries(item, folder)]
        # pandas reads a list from Parquet as an array of objects.
        case _ if getattr(value, "ndim", 0) == 1 and value.dtype == object:
            return entries(list(value), folder)
        case _ if isinstance(value, bytes) or is_image(value):
            with NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(value) if isinstance(value, bytes) else _save(value, file)
            return entries(file.name, folder)
    if (other := plain(value, str)) is not None and str(other).strip():
        raise TypeError(f"a value of the type {type(value).__name__} is no image; pixels are uint8")
    return []


def _save(picture: Any, file: Any) -> None:
    """Write one of Pillow's images, or an array of pixels."""
    from PIL import Image, ImageOps

    picture = Image.fromarray(picture) if hasattr(picture, "ndim") else picture
    upright = ImageOps.exif_transpose(picture)
    # As PNG, a photograph can pass the limit on an image's size.
    if picture.format in ("JPEG", "MPO") or picture.mode == "CMYK":
        upright.convert("RGB").save(file, "JPEG", quality=95)
    else:
        upright.save(file, "PNG")
