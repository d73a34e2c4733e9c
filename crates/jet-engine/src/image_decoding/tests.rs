use std::io::Cursor;
use std::path::Path;

use image::{ImageBuffer, ImageFormat, Rgba};
use jet_core::ErrorCode;

use super::{Rgb, decode};

const PIXELS: u64 = 32 * 16;
const COLOURS: [[u8; 3]; 4] = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]];
const GREYS: [[u8; 3]; 4] = [[0; 3], [85; 3], [170; 3], [255; 3]];

/// The files that `tests/images/generate.py` wrote, whose names start with `prefix`.
fn files(prefix: &str) -> Vec<(String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/images");
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files: Vec<_> = entries
        .map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
        .filter(|(name, _)| name.starts_with(prefix))
        .map(|(name, path)| (name, std::fs::read(path).unwrap()))
        .collect();
    assert!(!files.is_empty(), "no file starts with {prefix}");
    files
}

fn file(name: &str) -> Vec<u8> {
    files(name).remove(0).1
}

fn assert_quarters(name: &str, image: &Rgb, expected: [[u8; 3]; 4]) {
    assert_eq!((image.width, image.height, image.pixels.len()), (32, 16, 32 * 16 * 3), "{name}");
    let tolerance = if name.ends_with(".jpg") { 3 } else { 0 };
    for (at, &value) in image.pixels.iter().enumerate() {
        let (x, y) = (at / 3 % 32, at / 3 / 32);
        let wanted = expected[y / 8 * 2 + x / 16][at % 3];
        assert!(value.abs_diff(wanted) <= tolerance, "{name} at {x},{y}: {value}, not {wanted}");
    }
}

fn assert_refused(bytes: &[u8], media_type: Option<&str>, cause: &str) {
    let error = decode(bytes, media_type, PIXELS).unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidImage, "{}", error.message());
    assert!(error.message().contains(cause), "{}", error.message());
}

#[test]
fn palette_progressive_cmyk_and_turned_files_show_the_same_colours() {
    for (name, bytes) in files("colours") {
        assert_quarters(&name, &decode(&bytes, None, PIXELS).unwrap(), COLOURS);
    }
}

#[test]
fn greyscale_16_bit_and_transparent_files_show_the_same_greys() {
    for (name, bytes) in files("greys") {
        assert_quarters(&name, &decode(&bytes, None, PIXELS).unwrap(), GREYS);
    }
}

#[test]
fn half_transparent_16_bit_colour_is_blended_with_white() {
    let mut png = Cursor::new(Vec::new());
    let pixel = Rgba([u16::MAX, 0, 0x8080, 0x8080]);
    ImageBuffer::from_pixel(1, 1, pixel).write_to(&mut png, ImageFormat::Png).unwrap();
    assert_eq!(decode(png.get_ref(), None, 1).unwrap().pixels, [255, 127, 191]);
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    for (_, bytes) in files("colours") {
        for length in 8..bytes.len() {
            assert_refused(&bytes[..length], None, "cut off");
        }
    }
}

#[test]
fn bytes_after_the_end_marker_are_ignored() {
    for name in ["colours.png", "colours.jpg"] {
        let bytes = [file(name), b"\xFF\xC0 a video".to_vec()].concat();
        assert_quarters(name, &decode(&bytes, None, PIXELS).unwrap(), COLOURS);
    }
}

#[test]
fn the_pixel_limit_needs_only_the_header() {
    for (name, bytes) in files("colours") {
        let error = decode(&bytes[..bytes.len() - 20], None, PIXELS - 1).unwrap_err();
        assert_eq!(error.code(), ErrorCode::LimitExceeded, "{name}");
        assert_eq!(error.setting(), Some("max_image_pixels"));
    }
    let largest = [&file("colours.png")[..16], &[0xFF; 8]].concat();
    assert_eq!(decode(&largest, None, 50_000_000).unwrap_err().code(), ErrorCode::LimitExceeded);
}

#[test]
fn so_does_the_limit_on_a_side() {
    let header = |size: [u32; 2]| {
        [&file("colours.png")[..16], size.map(u32::to_be_bytes).as_flattened()].concat()
    };
    for size in [[40_000_000, 1], [1, 40_000_000], [65_536, 700]] {
        assert_eq!(decode(&header(size), None, 50_000_000).unwrap_err().limit(), Some(65_535));
    }
}

#[test]
fn the_media_type_must_agree_with_the_bytes() {
    let (png, jpeg) = (file("colours.png"), file("colours.jpg"));
    for (bytes, media_type) in
        [(&png, "IMAGE/PNG; a=b"), (&jpeg, "image/jpeg"), (&jpeg, "image/jpg")]
    {
        assert!(decode(bytes, Some(media_type), PIXELS).is_ok(), "{media_type}");
    }
    assert_refused(&png, Some("image/jpg"), "given as image/jpg but the bytes are image/png");
    assert_refused(&jpeg, Some("image/png"), "given as image/png but the bytes are image/jpeg");
}

/// A file that `tests/fixtures/formats/make.py` wrote.
fn other_format(name: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/formats").join(name),
    )
    .unwrap()
}

#[test]
fn webp_gif_bmp_and_tiff_are_read_within_the_limit_and_only_whole() {
    let names = "lossless.webp lossy.webp animated.webp animated.gif rgb.bmp p.bmp rgba.tiff cmyk.tiff \
                 lzw.tif adobe_deflate.tif packbits.tif big.tif jpeg.tif";
    for name in names.split(' ') {
        let bytes = other_format(&format!("images/{name}"));
        let Rgb { width, height, pixels } = decode(&bytes, None, 128).expect(name);
        let is_bright = |at: usize| [0, 1, 2].map(|channel| pixels[3 * at + channel] > 128);
        assert_eq!((width, height), (16, 8), "{name}");
        assert_eq!([1, 126].map(is_bright), [[true, false, false], [false, false, true]], "{name}");
        assert_eq!(
            decode(&bytes, None, 127).unwrap_err().code(),
            ErrorCode::LimitExceeded,
            "{name}"
        );
        for length in 0..bytes.len() {
            // What follows the pixels of the first frame may be missing.
            assert!(
                decode(&bytes[..length], None, 128).ok().is_none_or(|it| it.pixels == pixels),
                "{name} {length}"
            );
        }
    }
    assert_eq!(decode(&other_format("fax.tif"), None, 128).unwrap().width, 16);
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(b"", None, "empty");
    assert_refused(b"\0\0\x01\0\x01\0", None, "image/x-icon; Jet reads PNG, JPEG, WebP");
    assert_refused(&other_format("unreadable/photo.heic"), None, "HEIC");
    assert_refused(&other_format("pages.tif"), None, "several pages");
    assert_refused(b"<html>Not found</html>", Some("image/png"), "no known image format");
    assert_refused(b"\xFF\xD8\xFF\xD9", None, "no size");
}

#[test]
fn a_damaged_byte_anywhere_gives_an_error_or_pixels_within_the_limit() {
    for (name, bytes) in files("colours") {
        for (at, flip) in (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0xFF)]) {
            let mut damaged = bytes.clone();
            damaged[at] ^= flip;
            if let Ok(image) = decode(&damaged, None, PIXELS) {
                let pixels = u64::from(image.width * image.height);
                assert!(pixels <= PIXELS, "{name} at {at}");
                assert_eq!(image.pixels.len() as u64, pixels * 3, "{name} at {at}");
            }
        }
    }
}
