use jet_core::ErrorCode::{InvalidImage, LimitExceeded};
use jet_core::{Image, ImageLimits};
use jet_formats::ImageLoader;
use serde_json::{Value, json};

const LIMITS: ImageLimits = ImageLimits { max_images: 2, max_bytes: 4 };
const BYTES: [u8; 4] = [0xFB, 0xFF, 0xFE, 0x01];

fn path(path: &str) -> Value {
    json!({"id": "a", "source": {"type": "path", "media_type": "image/png", "path": path}})
}

#[test]
fn every_form_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.png"), BYTES).unwrap();
    let png = Some("image/png");
    let forms = [
        (path("a.png"), Some("a"), png),
        (json!({"source": {"type": "Base64", "media_type": png, "data": "+//+AQ=="}}), None, png),
        (json!("data:image/png;base64,+//+AQ=="), None, png),
        (json!("+//+\nAQ==\n"), None, None),
        (json!("-__-AQ"), None, None),
    ];
    for (entry, id, media_type) in forms {
        let mut image = Image::new(BYTES);
        (image.id, image.media_type) = (id.map(Into::into), media_type.map(Into::into));
        let loaded = ImageLoader::with_folder(folder.path(), LIMITS).load(&[entry]);
        assert_eq!(loaded, Ok(vec![image]));
    }
}

#[test]
fn each_fault_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("big.png"), [0; 5]).unwrap();
    let mut cases = vec![
        (json!([path("gone.png")]), InvalidImage, "gone.png"),
        (json!([path(".")]), InvalidImage, "a folder"),
        (json!(["AAAA", "a.png"]), InvalidImage, "images[1]: not valid base64"),
        (json!(["data:image/png,abc"]), InvalidImage, "data URL"),
        (json!(["https://example.invalid/a.png"]), InvalidImage, "does not fetch"),
        (json!([7]), InvalidImage, "expected base64"),
        (json!([{"source": {"type": "path", "pth": "a"}}]), InvalidImage, "pth"),
        (json!([path("big.png")]), LimitExceeded, "`max_image_bytes`"),
        (json!(["!!!!!!!!"]), LimitExceeded, "`max_image_bytes`"),
        (json!([7, 7, 7]), LimitExceeded, "`max_images`"),
    ];
    if cfg!(unix) {
        let made = std::process::Command::new("mkfifo").arg(folder.path().join("pipe")).status();
        assert!(made.unwrap().success());
        cases.push((json!([path("pipe")]), InvalidImage, "pipe or socket"));
        cases.push((json!([path("/dev/null")]), InvalidImage, "a device"));
    }
    for (entries, code, wanted) in cases {
        let loader = ImageLoader::with_folder(folder.path(), LIMITS);
        let error = loader.load(entries.as_array().unwrap()).unwrap_err();
        assert!(error.code() == code && error.message().contains(wanted), "{entries}: {error:?}");
    }
}

#[test]
fn a_server_reads_no_path() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let entry = path(file.path().to_str().unwrap());
    let error = ImageLoader::inline_only(LIMITS).load(&[entry]).unwrap_err();
    assert!(error.message().contains("paths are not accepted"));
}
