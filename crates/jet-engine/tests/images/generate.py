"""Write the test images in this folder. Needs Pillow.

Shown upright, each is 32 by 16 pixels with four plain quarters. The Rust encoders cannot write
most of these kinds, and a second library's files make the better test.
"""

import io
from pathlib import Path

from PIL import ExifTags, Image

FOLDER = Path(__file__).parent
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)]
# How a camera stores an upright scene, for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def quarters(mode: str, values: list[int] | list[tuple[int, ...]]) -> Image.Image:
    image = Image.new(mode, (32, 16))
    image.putdata([values[y // 8 * 2 + x // 16] for y in range(16) for x in range(32)])
    return image


def save(image: Image.Image, name: str, **options: object) -> None:
    image.save(FOLDER / name, None, quality=95, subsampling=0, optimize=True, **options)


def main() -> None:
    colours = quarters("RGB", [*COLOURS])
    save(colours, "colours.png")
    save(colours.quantize(4), "colours-palette.png")
    save(colours, "colours.jpg", restart_marker_blocks=2)
    save(colours, "colours-progressive.jpg", progressive=True)
    save(colours.convert("CMYK"), "colours-cmyk.jpg")

    thumbnail = io.BytesIO()
    Image.new("L", (1, 1)).save(thumbnail, "JPEG", optimize=True)
    save(colours, "colours-thumbnail.jpg", comment=thumbnail.getvalue())

    for orientation, turn in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        save(colours.transpose(turn), f"colours-exif-{orientation}.jpg", exif=exif)
        if turn is Image.Transpose.ROTATE_90:
            save(colours.transpose(turn), f"colours-exif-{orientation}.png", exif=exif)

    greys = [0, 85, 170, 255]
    save(quarters("L", greys), "greys.png")
    save(quarters("L", greys), "greys.jpg")
    save(quarters("I;16", [grey * 257 for grey in greys]), "greys-16-bit.png")
    # Black that fades out, which on white gives the same greys.
    alphas = [255 - grey for grey in greys]
    save(quarters("RGBA", [(0, 0, 0, alpha) for alpha in alphas]), "greys-rgba.png")
    save(quarters("LA", [(0, alpha) for alpha in alphas]), "greys-alpha.png")
    palette = quarters("P", [0, 1, 2, 3])
    palette.putpalette([0] * 12)
    palette.save(FOLDER / "greys-palette-alpha.png", transparency=bytes(alphas))


if __name__ == "__main__":
    main()
