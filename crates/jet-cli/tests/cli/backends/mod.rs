//! Builds with a GPU backend. `scripts/check-cuda` and `scripts/check-vulkan` run these.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "vulkan")]
mod vulkan;
