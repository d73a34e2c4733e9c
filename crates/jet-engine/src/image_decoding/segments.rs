//! Walks a file's segments without decoding them, for its size and to see that it is complete.
//!
//! The JPEG decoder paints whatever is missing from a cut-off file grey and reports success, and
//! the model would then answer about the wrong picture.

#[derive(Default)]
pub(super) struct Segments {
    /// Width and height, if the header is there.
    pub size: Option<(u32, u32)>,
    /// Whether the walk reached the end marker. Bytes after it, such as a phone's video, are fine.
    pub is_complete: bool,
}

impl Segments {
    pub fn of_png(bytes: &[u8]) -> Self {
        const SIGNATURE: usize = 8;
        const LENGTH_NAME_AND_CHECKSUM: usize = 12;
        let mut segments = Self::default();
        let mut rest = bytes.get(SIGNATURE..).unwrap_or_default();
        while let (Some(length), Some(name)) = (number(rest, 0, 4), rest.get(4..8)) {
            if name == b"IHDR" && segments.size.is_none() {
                segments.size = number(rest, 8, 4).zip(number(rest, 12, 4));
            }
            let end = (length as usize).saturating_add(LENGTH_NAME_AND_CHECKSUM);
            let Some(next) = rest.get(end..) else { break };
            if name == b"IEND" {
                segments.is_complete = true;
                break;
            }
            rest = next;
        }
        segments
    }

    pub fn of_jpeg(bytes: &[u8]) -> Self {
        const END_OF_IMAGE: u8 = 0xD9;
        let mut segments = Self::default();
        let mut rest = bytes;
        // Stepping over whole segments keeps an EXIF thumbnail's markers out of the walk.
        while let Some(at) = rest.windows(2).position(starts_segment) {
            let marker = rest[at + 1];
            rest = &rest[at + 2..];
            if marker == END_OF_IMAGE {
                segments.is_complete = true;
                break;
            }
            if is_frame_header(marker) && segments.size.is_none() {
                segments.size = number(rest, 5, 2).zip(number(rest, 3, 2));
            }
            let next = number(rest, 0, 2).and_then(|length| rest.get(length as usize..));
            rest = next.unwrap_or_default();
        }
        segments
    }
}

/// Whether these bytes are a JPEG marker other than stuffing, padding, a restart or the start.
fn starts_segment(pair: &[u8]) -> bool {
    pair[0] == 0xFF && !matches!(pair[1], 0x00 | 0x01 | 0xD0..=0xD8 | 0xFF)
}

fn is_frame_header(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF) && !matches!(marker, 0xC4 | 0xC8 | 0xCC)
}

/// The big-endian number in `length` bytes at `start`.
fn number(bytes: &[u8], start: usize, length: usize) -> Option<u32> {
    let digits = bytes.get(start..start + length)?;
    Some(digits.iter().fold(0, |number, &digit| number << 8 | u32::from(digit)))
}
