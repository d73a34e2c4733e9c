use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use jet_core::wire::MAX_LINE_BYTES;

use super::{Server, request};
use crate::fixtures::assert_close;
use crate::support::assert_contains;

const GZIP: &[(&str, &str)] = &[("content-encoding", "gzip")];
const ZSTD: &[(&str, &str)] = &[("content-encoding", "zstd")];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn compression_and_a_byte_order_mark_change_nothing() {
    let server = Server::start(&[]);
    let body = format!("{:#}", request("a")).into_bytes();
    let plain = server.post_bytes(&[], &body);
    let (start, end) = body.split_at(20);
    for (headers, bytes) in [
        (GZIP, gzip(&body)),
        (ZSTD, zstd(&body)),
        (ZSTD, [zstd(start), zstd(end)].concat()),
        (&[], [b"\xEF\xBB\xBF", &body[..]].concat()),
    ] {
        assert_close(server.post_bytes(headers, bytes).ok(), plain.ok());
    }
}

#[test]
fn the_size_limit_holds_before_and_after_decompression() {
    let server = Server::start(&[]);
    let mut body = request("a").to_string().into_bytes();
    body.resize(MAX_LINE_BYTES, b' ');
    server.post_bytes(&[], &body).ok();
    body.push(b' ');

    // A frame that claims a 64 GiB window, and fills it with blocks of 128 KiB of spaces.
    let endless = [&b"\x28\xB5\x2F\xFD\x00\xD0"[..], &b"\x02\x00\x10 ".repeat(1 << 19)].concat();
    let mebibyte = &body[body.len() - (1 << 20)..];
    for (headers, bytes) in [
        (GZIP, gzip(mebibyte).repeat(1000)),
        (ZSTD, zstd(mebibyte).repeat(1000)),
        (ZSTD, endless),
        (&[], body),
    ] {
        assert_contains(server.post_bytes(headers, bytes).refusal(413), "32 MiB");
    }
}

#[test]
fn a_damaged_body_is_the_clients_fault() {
    let server = Server::start(&[]);
    let body = request("a").to_string().into_bytes();
    for (headers, bytes) in [(GZIP, gzip(&body)), (ZSTD, zstd(&body))] {
        for length in [1, 10, bytes.len() / 2] {
            assert_contains(
                server.post_bytes(headers, &bytes[..length]).refusal(400),
                headers[0].1,
            );
        }
    }
    let brotli = server.post_bytes(&[("content-encoding", "br")], &body);
    assert_contains(brotli.refusal(415), "zstd");
    let deep = "[".repeat(100_000);
    for bytes in [&b""[..], b"[]", b"null", b"{\"state\": \"\xFF\"}", &body[..40], deep.as_bytes()]
    {
        server.post_bytes(&[], bytes).refusal(422);
    }
}
