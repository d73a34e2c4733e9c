//! Image files to upright RGB pixels.
//!
//! llama.cpp is only ever given pixels: its own loader hands bytes that it does not know to ffmpeg.

mod segments;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::panic;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits,
};
use jet_core::{Error, Setting, failure};
use tiff::tags::Tag;

use segments::Segments;

/// What the decoder may allocate besides the pixels, such as for a compressed colour profile.
const DECODER_MEMORY: u64 = 64 << 20;

/// As long as a JPEG's side can be. Decoders and projectors take memory by the row, and pad a thin
/// image to their tiles, so the count of pixels alone does not bound it.
const LONGEST_SIDE: u32 = 65_535;

/// Rows from the top, three bytes a pixel.
#[derive(Debug)]
pub(crate) struct Rgb {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<u8>,
}

/// Decodes a file as a viewer shows it: turned as its EXIF data says, and with a white background. Of an
/// animation it takes the first frame.
pub(crate) fn decode(
    bytes: &[u8],
    media_type: Option<&str>,
    max_pixels: u64,
) -> Result<Rgb, Error> {
    let damaged = |_| Err(failure!(InvalidImage, "the image file is damaged"));
    panic::catch_unwind(|| check_and_decode(bytes, media_type, max_pixels)).unwrap_or_else(damaged)
}

fn check_and_decode(bytes: &[u8], media_type: Option<&str>, max_pixels: u64) -> Result<Rgb, Error> {
    let (format, name, segments) = identify(bytes)?;
    if let Some(media_type) = media_type {
        check_media_type(media_type, format)?;
    }
    let (width, height) = segments.size.unwrap_or_default();
    if u64::from(width) * u64::from(height) > max_pixels {
        let error = failure!(
            LimitExceeded,
            "the image has {width}×{height} pixels and the limit is {max_pixels}; \
             scale it down or raise ",
            Setting::MaxImagePixels,
        );
        return Err(error.past_limit(max_pixels));
    }
    if width.max(height) > LONGEST_SIDE {
        let error = failure!(
            LimitExceeded,
            "the image has {width}×{height} pixels and the limit is {LONGEST_SIDE} a side; scale it \
             down or cut it up",
        );
        return Err(error.past_limit(LONGEST_SIDE.into()));
    }
    if !segments.is_complete {
        let length = bytes.len();
        return Err(failure!(
            InvalidImage,
            "the {name} file is cut off: its {length} bytes stop before the end marker; save or \
             send it again"
        ));
    }
    if width == 0 || height == 0 {
        return Err(failure!(InvalidImage, "the {name} file is damaged: its header gives no size"));
    }
    let image = read_upright(bytes, format, width, height).map_err(undecodable(name))?;
    Ok(Rgb { width: image.width(), height: image.height(), pixels: on_white(image) })
}

fn identify(bytes: &[u8]) -> Result<(ImageFormat, &'static str, Segments), Error> {
    // Their decoders notice a file that is cut off.
    let by_header = |format, name| {
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        reader.no_limits();
        let size = Some(reader.into_dimensions().map_err(undecodable(name))?);
        Ok((format, name, Segments { size, is_complete: true }))
    };
    let is_heic =
        matches!(bytes.get(4..11), Some(b"ftyphei" | b"ftyphev" | b"ftypmif" | b"ftypmsf"));
    let is_tiff =
        matches!(bytes, [b'I', b'I', b'*' | b'+', 0, ..] | [b'M', b'M', 0, b'*' | b'+', ..]);
    let found = match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => return Ok((ImageFormat::Png, "PNG", Segments::of_png(bytes))),
        Ok(ImageFormat::Jpeg) => return Ok((ImageFormat::Jpeg, "JPEG", Segments::of_jpeg(bytes))),
        Ok(ImageFormat::WebP) => return by_header(ImageFormat::WebP, "WebP"),
        Ok(ImageFormat::Gif) => return by_header(ImageFormat::Gif, "GIF"),
        Ok(ImageFormat::Bmp) => return by_header(ImageFormat::Bmp, "BMP"),
        _ if is_tiff && has_second_page(bytes) => {
            return Err(failure!(
                InvalidImage,
                "the TIFF file has several pages; save each as an image of its own"
            ));
        }
        _ if is_tiff => return by_header(ImageFormat::Tiff, "TIFF"),
        _ if is_heic => "the file is a HEIC image".into(),
        Ok(other) => format!("the file is {}", other.to_mime_type()),
        Err(_) if bytes.is_empty() => "the file is empty".into(),
        Err(_) => "the file is in no known image format".into(),
    };
    Err(failure!(InvalidImage, "{found}; Jet reads PNG, JPEG, WebP, GIF, BMP and TIFF"))
}

fn undecodable(name: &str) -> impl Fn(ImageError) -> Error {
    move |cause| match cause {
        ImageError::Unsupported(_) => failure!(
            InvalidImage,
            "Jet cannot read this kind of {name} file; convert it to PNG ({cause})"
        ),
        _ => failure!(InvalidImage, "the {name} file cannot be decoded: {cause}"),
    }
}

/// An answer about a scan's first page would pass for one about them all. A thumbnail is no page.
fn has_second_page(tiff: &[u8]) -> bool {
    let Ok(mut decoder) = tiff::decoder::Decoder::new(Cursor::new(tiff)) else { return false };
    decoder.next_image().is_ok() && decoder.get_tag_u32(Tag::NewSubfileType).unwrap_or(0) & 1 == 0
}

fn check_media_type(declared: &str, format: ImageFormat) -> Result<(), Error> {
    let actual = format.to_mime_type();
    let essence = declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    // These are unregistered, but people write them.
    let usual = essence.replace("/jpg", "/jpeg").replace("/x-ms-bmp", "/bmp");
    if usual == actual {
        return Ok(());
    }
    Err(failure!(
        InvalidImage,
        "the media type is given as {declared:.60} but the bytes are {actual}; correct media_type"
    ))
}

fn read_upright(
    bytes: &[u8],
    format: ImageFormat,
    width: u32,
    height: u32,
) -> ImageResult<DynamicImage> {
    // The decoder is held to the size that was checked, however it reads the header.
    let mut limits = Limits::default();
    limits.max_image_width = Some(width);
    limits.max_image_height = Some(height);
    limits.max_alloc = Some(match format {
        ImageFormat::Png | ImageFormat::Jpeg => DECODER_MEMORY,
        // The others may go through a second copy of the pixels.
        _ => DECODER_MEMORY + 16 * u64::from(width) * u64::from(height),
    });
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn on_white(image: DynamicImage) -> Vec<u8> {
    if !image.color().has_alpha() {
        return image.into_rgb8().into_raw();
    }
    let image = image.into_rgba8();
    let blended = image.pixels().flat_map(|pixel| {
        let [red, green, blue, alpha] = pixel.0.map(u32::from);
        [red, green, blue].map(|value| (255 - ((255 - value) * alpha + 127) / 255) as u8)
    });
    blended.collect()
}
