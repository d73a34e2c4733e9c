//! Lets SmolVLM make fewer tokens of an image than its one size of tile does.
//!
//! mtmd takes the tile's size and its position embeddings from the projector's file, so it is given
//! a copy of that file with a smaller tile, which has the top left corner of those embeddings.
//! Embeddings sampled from all over the large tile would make neighbouring patches seem far apart,
//! and the model could no longer read printed text.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use jet_core::{Error, ErrorCode};
use tempfile::TempPath;

use super::gguf::padding;
use super::header::Header;

const SIDE: &str = "clip.vision.image_size";
const POSITIONS: &std::ffi::CStr = c"v.position_embd.weight";

/// A square tile, and the smaller one that takes its place.
pub(super) struct SmallTile<'a> {
    /// In pixels.
    pub side: u32,
    patches_a_side: u64,
    own_patches_a_side: u64,
    header: &'a Header,
}

impl<'a> SmallTile<'a> {
    /// The largest that makes at most `max_tokens`, if the projector's own tile makes more.
    pub fn within(max_tokens: usize, header: &'a Header) -> Option<Self> {
        if header.text("clip.projector_type")? != "idefics3" || header.has("general.alignment") {
            return None;
        }
        let patch = header.number("clip.vision.patch_size")?;
        let merged = header.number("clip.vision.projector.scale_factor")?;
        let patches = u32::try_from(max_tokens.isqrt()).ok()?.checked_mul(merged)?;
        let own_patches = header.number(SIDE)?.checked_div(patch)?;
        let has_a_row_for_each_patch = header.tensors().any(|tensor| {
            tensor.name == POSITIONS
                && tensor.shape[1..] == [i64::from(own_patches).saturating_pow(2), 1, 1]
        });
        ((1..own_patches).contains(&patches) && has_a_row_for_each_patch).then(|| Self {
            side: patches * patch,
            patches_a_side: patches.into(),
            own_patches_a_side: own_patches.into(),
            header,
        })
    }

    /// `path` is the file whose header this was made from.
    pub fn copy_projector(&self, path: &Path) -> Result<TempPath, Error> {
        self.write(path).map_err(|error| {
            let (path, folder) = (path.display(), std::env::temp_dir());
            let message = format!("cannot copy {path} to {}: {error}", folder.display());
            Error::new(ErrorCode::ModelUnavailable, message)
        })
    }

    fn write(&self, path: &Path) -> io::Result<TempPath> {
        let header = self.header;
        let mut new_header = header.without_tensors();
        for key in [SIDE, "clip.vision.preproc_image_size"] {
            new_header.set(key, &self.side.into())?;
        }
        for mut tensor in header.tensors() {
            if tensor.name == POSITIONS {
                tensor.shape[1] = self.patches_a_side.pow(2) as i64;
            }
            new_header.add(tensor.name, tensor.kind, tensor.shape)?;
        }
        let (mut source, copy) = (File::open(path)?, tempfile::NamedTempFile::new()?);
        let mut out = BufWriter::new(copy.as_file());
        out.write_all(&new_header.to_bytes())?;
        for tensor in header.tensors() {
            let (rows, row_bytes) = match tensor.name == POSITIONS {
                true => (self.kept_positions(), tensor.bytes / tensor.shape[1] as u64),
                false => (vec![0], tensor.bytes),
            };
            for row in &rows {
                source.seek(SeekFrom::Start(tensor.offset + row * row_bytes))?;
                if io::copy(&mut (&source).take(row_bytes), &mut out)? < row_bytes {
                    return Err(io::Error::other("the file is cut short"));
                }
            }
            out.write_all(&vec![0; padding(rows.len() as u64 * row_bytes) as usize])?;
        }
        out.into_inner()?;
        Ok(copy.into_temp_path())
    }

    fn kept_positions(&self) -> Vec<u64> {
        let (new, own) = (self.patches_a_side, self.own_patches_a_side);
        (0..new).flat_map(|y| (0..new).map(move |x| y * own + x)).collect()
    }
}
