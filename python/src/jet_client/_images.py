"""The images in a frame's cells, as the entries of a request's `images`."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ._values import plain

_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"II*\0", b"MM\0*")


def is_image(value: Any) -> bool:
    """Whether a cell plainly holds an image, or a list of them. A path may as well be text."""
    match value:
        case bytes():
            return value.startswith(_SIGNATURES)
        case list() | tuple():
            return bool(value) and is_image(value[0])
        # As the datasets library stores one.
        case Mapping():
            return value.keys() == {"bytes", "path"}
    return hasattr(value, "getexif")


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
        case _ if isinstance(value, bytes) or is_image(value) or getattr(value, "ndim", 0) > 1:
            with NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(value) if isinstance(value, bytes) else _save(value, file)
            return entries(file.name, folder)
    if str(plain(value, str) or "").strip():
        raise TypeError(f"a value of the type {type(value).__name__} is no image")
    return []


def _save(picture: Any, file: Any) -> None:
    """Write one of Pillow's images, or an array of pixels."""
    from PIL import Image, ImageOps

    picture = picture if is_image(picture) else Image.fromarray(picture)
    upright = ImageOps.exif_transpose(picture)
    # As PNG, a photograph can pass the limit on an image's size.
    if picture.format in ("JPEG", "MPO") or picture.mode == "CMYK":
        upright.convert("RGB").save(file, "JPEG", quality=95)
    else:
        upright.save(file, "PNG")
