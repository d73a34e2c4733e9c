//! The GGUF writer turns into errors what ggml would abort on.

use std::io;

use jet_llama::{GgufWriter, TensorLayout, TensorType};

use crate::assert_fails;

fn layout(name: &str, shape: &[usize]) -> TensorLayout {
    TensorLayout { name: name.into(), shape: shape.into(), kind: TensorType::Q8_0 }
}

#[test]
fn impossible_headers_are_errors() {
    let start = |tensors: Vec<_>| GgufWriter::new(io::sink(), &[], tensors);
    for shape in [&[][..], &[0], &[32, 0], &[33], &[32, 1, 1, 1, 1], &[32, usize::MAX]] {
        assert_fails(start(vec![layout("t", shape)]), "cannot have the shape");
    }
    assert_fails(start(vec![layout("t", &[32]); 2]), "used twice");
    assert_fails(start(vec![layout(&"t".repeat(64), &[32])]), "too long");
    for (key, value) in [("", "v"), ("general.alignment", "v"), ("k\0", "v"), ("k", "v\0")] {
        assert!(GgufWriter::new(io::sink(), &[(key.into(), value.into())], []).is_err());
    }
}

#[test]
fn rows_must_match_the_header() {
    let start = || GgufWriter::new(io::sink(), &[], [layout("t", &[32, 2])]).unwrap();
    for count in [0, 31, 96] {
        assert_fails(start().write_rows(&vec![1.0; count]), "not the next rows");
    }
    let mut writer = start();
    writer.write_rows(&[1.0; 32]).unwrap();
    assert_fails(writer.finish(), "incomplete");
}

#[test]
fn repeated_rows_are_written_as_if_each_were_given() {
    let start = || GgufWriter::new(Vec::new(), &[], [layout("t", &[32, 3])]).unwrap();
    let row: [f32; 32] = std::array::from_fn(|index| index as f32);
    let (mut repeating, mut plain) = (start(), start());
    for times in [0, 4, usize::MAX] {
        assert_fails(repeating.repeat_rows(&row, times), "not the next rows");
    }
    repeating.repeat_rows(&row, 3).unwrap();
    plain.write_rows(&row.repeat(3)).unwrap();
    assert_eq!(repeating.finish().unwrap(), plain.finish().unwrap());
}

#[test]
fn a_full_disk_is_an_error_wherever_it_strikes() {
    let write = |out: &mut [u8]| {
        let mut writer = GgufWriter::new(out, &[], [layout("t", &[32])])?;
        writer.write_rows(&[1.0; 32])?;
        writer.finish().map(|rest| rest.len())
    };
    let size = 1000 - write(&mut [0; 1000]).unwrap();
    assert_eq!(size % 32, 0);
    for room in 0..size {
        assert_eq!(write(&mut vec![0; room]).unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
