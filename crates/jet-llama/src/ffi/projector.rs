//! The image projector, on llama.cpp's mtmd.

use std::path::Path;
use std::ptr::{NonNull, null, null_mut};
use std::sync::{Arc, Mutex, PoisonError};

use jet_core::plan::Token;
use jet_core::{Error, ErrorCode, Setting, failure, phrase};
use llama_cpp_sys_2 as sys;

use super::context::{Context, require};
use super::header::Header;
use super::hook::Hook;
use super::image_limit::own_limit;
use super::library::{c_path, explained};
use super::model::Model;
use super::small_tile;

/// Turns pixels into embeddings for one model.
pub struct Projector {
    raw: NonNull<sys::mtmd_context>,
    /// Encoding writes to a buffer in the mtmd context.
    encoding: Mutex<()>,
    model: Arc<Model>,
    /// The area of the square that the encoder takes at once.
    pub(crate) tile_pixels: u64,
    /// Whether that square is smaller than the model was trained on.
    pub has_small_tile: bool,
    hook: Hook,
}

// SAFETY: mtmd documents its tokeniser as thread-safe, and the mutex serialises encoding.
unsafe impl Send for Projector {}
// SAFETY: as for `Send`.
unsafe impl Sync for Projector {}

/// One stretch of what an image becomes in a prompt.
pub(crate) enum Chunk {
    Text(Vec<Token>),
    Tile(Tile),
}

/// Preprocessed pixels that are encoded as one piece.
pub(crate) struct Tile {
    raw: NonNull<sys::mtmd_input_chunk>,
    pub cells: usize,
    pub positions: usize,
}

// SAFETY: a chunk is plain data, and is only read after it is made.
unsafe impl Send for Tile {}
// SAFETY: as for `Send`.
unsafe impl Sync for Tile {}

impl Projector {
    /// Loads it on the model's device. `max_tokens` bounds models that take any resolution, and
    /// raises no model's own limit.
    pub fn load(path: &Path, model: Arc<Model>, max_tokens: usize) -> Result<Self, Error> {
        let header = Header::read(path).ok();
        let own_limit = header.as_ref().and_then(own_limit).unwrap_or(usize::MAX);
        let mut side = header.as_ref().and_then(|it| it.number("clip.vision.image_size"));
        // mtmd reads the whole file as it starts, so a copy is needed no longer than this call.
        let mut copy = None;
        if let Some(header) = &header
            && let Some((smaller, kept)) = small_tile::choose(header, max_tokens)
        {
            let copied = small_tile::copy(path, header, smaller, &kept).map_err(|error| {
                let (path, folder) = (path.display(), std::env::temp_dir().display().to_string());
                failure!(ModelUnavailable, "cannot copy {path} to {folder}: {error}")
                    .at(phrase!(Setting::ImageMaxTokens.set_to(max_tokens)))
            })?;
            (side, copy) = (Some(smaller), Some(copied));
        }
        let name = c_path(copy.as_deref().unwrap_or(path))?;
        let tile_pixels = u64::from(side.unwrap_or(0)).pow(2);
        // SAFETY: no preconditions.
        let mut params = unsafe { sys::mtmd_context_params_default() };
        let gpu = model.placement().gpus.first();
        params.use_gpu = gpu.is_some();
        params.device = gpu.map_or(null_mut(), |gpu| gpu.raw());
        params.n_threads = model.workers().graph_threads;
        params.image_max_tokens = max_tokens.min(own_limit) as i32;
        (params.print_timings, params.warmup) = (false, false);
        let hook = Hook::new(&model.kernels, 0..0);
        (params.cb_eval, params.cb_eval_user_data) = hook.callback(false);
        let what = format_args!("cannot load {} as this model's image projector", path.display());
        let raw = explained(ErrorCode::ModelUnavailable, what, || {
            // SAFETY: the name is NUL-terminated, and the model and the hook outlive the result.
            NonNull::new(unsafe { sys::mtmd_init_from_file(name.as_ptr(), model.raw(), params) })
        })
        // mtmd gives this reason in its log and nowhere else.
        .map_err(|error| match error.message().contains("image_min_pixels") {
            true => error.at(phrase!(
                Setting::ImageMaxTokens.set_to(max_tokens),
                " is too few for this model"
            )),
            false => super::library::with_download_advice(error),
        })?;
        let (encoding, has_small_tile) = (Mutex::new(()), copy.is_some());
        let projector = Self { raw, encoding, model, tile_pixels, has_small_tile, hook };
        // SAFETY: the context is live.
        if !unsafe { sys::mtmd_support_vision(raw.as_ptr()) } {
            let path = path.display();
            return Err(failure!(Unsupported, "{path} does not take images"));
        }
        Ok(projector)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Resizes and tiles RGB pixels as the model expects.
    pub(crate) fn split(&self, width: u32, height: u32, rgb: &[u8]) -> Result<Vec<Chunk>, Error> {
        require(
            !rgb.is_empty() && rgb.len() as u64 == 3 * u64::from(width) * u64::from(height),
            "pixels",
        )?;
        // SAFETY: the pixels have the stated size. The bitmap and the list are made, used and
        // freed here, and each chunk is copied out before the list goes.
        explained(ErrorCode::InvalidImage, "the projector cannot take this image", || unsafe {
            let bitmap = sys::mtmd_bitmap_init(width, height, rgb.as_ptr());
            let list = sys::mtmd_input_chunks_init();
            let part = sys::mtmd_input_part { text: null(), bitmap };
            let parts = [&raw const part];
            let status =
                sys::mtmd_tokenize_from_parts(self.raw.as_ptr(), list, parts.as_ptr(), 1, false);
            let chunks: Option<Vec<Chunk>> = (0..sys::mtmd_input_chunks_size(list))
                .map(|index| self.copy(sys::mtmd_input_chunks_get(list, index)))
                .collect();
            sys::mtmd_input_chunks_free(list);
            sys::mtmd_bitmap_free(bitmap);
            chunks.filter(|_| status == 0)
        })
    }

    /// # Safety
    /// `chunk` is live.
    unsafe fn copy(&self, chunk: *const sys::mtmd_input_chunk) -> Option<Chunk> {
        // SAFETY: the chunk is live, and its tokens are read only if it is text and has some.
        unsafe {
            if sys::mtmd_input_chunk_get_type(chunk) != sys::MTMD_INPUT_CHUNK_TYPE_TEXT {
                return Some(Chunk::Tile(Tile {
                    raw: NonNull::new(sys::mtmd_input_chunk_copy(chunk))?,
                    cells: sys::mtmd_input_chunk_get_n_tokens(chunk),
                    positions: sys::mtmd_input_chunk_get_n_pos(chunk) as usize,
                }));
            }
            let mut count = 0;
            let tokens = sys::mtmd_input_chunk_get_tokens_text(chunk, &mut count);
            let tokens = if count == 0 { &[] } else { std::slice::from_raw_parts(tokens, count) };
            // mtmd gives -1 for a marker that the vocabulary lacks.
            Some(Chunk::Text(tokens.iter().copied().filter(|&t| self.model.has_token(t)).collect()))
        }
    }

    /// Runs the vision encoder, which is most of an image's cost.
    pub(crate) fn encode(&self, tile: &Tile) -> Result<Vec<f32>, Error> {
        let _encoding = self.encoding.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held until the output is copied, and a successful encode leaves one
        // input embedding for each of the tile's cells.
        explained(
            ErrorCode::InferenceFailed,
            "the projector could not encode an image",
            || unsafe {
                (sys::mtmd_encode_chunk(self.raw.as_ptr(), tile.raw.as_ptr()) == 0).then(|| {
                    let output = sys::mtmd_get_output_embd(self.raw.as_ptr());
                    std::slice::from_raw_parts(output, self.embedding_size(tile)).to_vec()
                })
            },
        )
        // SAFETY: the lock is held, so no graph is running.
        .inspect_err(|_| unsafe { self.hook.recover() })
    }

    /// Evaluates a tile's embeddings at the end of a sequence, with M-RoPE positions or
    /// non-causal attention where the model has them.
    pub(crate) fn decode(
        &self,
        context: &mut Context,
        tile: &Tile,
        embeddings: &[f32],
        sequence: i32,
        position: usize,
    ) -> Result<(), Error> {
        context.check(sequence)?;
        require(embeddings.len() == self.embedding_size(tile), "image embeddings")?;
        let batch = context.shape().batch_tokens;
        // SAFETY: the projector and the tile are live.
        let at_once =
            unsafe { sys::mtmd_decode_use_non_causal(self.raw.as_ptr(), tile.raw.as_ptr()) };
        require(!at_once || tile.cells <= batch, "non-causal batches")?;
        explained(ErrorCode::InferenceFailed, "llama.cpp could not evaluate an image", || {
            // SAFETY: the sizes were checked above, and the helper only reads the embeddings.
            let status = unsafe {
                sys::mtmd_helper_decode_image_chunk(
                    self.raw.as_ptr(),
                    context.raw(),
                    tile.raw.as_ptr(),
                    embeddings.as_ptr().cast_mut(),
                    position as i32,
                    sequence,
                    batch as i32,
                    &mut 0,
                    None,
                    null_mut(),
                )
            };
            (status == 0).then_some(())
        })
    }

    fn embedding_size(&self, tile: &Tile) -> usize {
        // SAFETY: the model is live.
        tile.cells * unsafe { sys::llama_model_n_embd_inp(self.model.raw()) } as usize
    }
}

impl Drop for Projector {
    fn drop(&mut self) {
        // SAFETY: this is the context's only owner, and its model is dropped after it.
        unsafe { sys::mtmd_free(self.raw.as_ptr()) }
    }
}

impl Drop for Tile {
    fn drop(&mut self) {
        // SAFETY: the chunk is our own copy.
        unsafe { sys::mtmd_input_chunk_free(self.raw.as_ptr()) }
    }
}
