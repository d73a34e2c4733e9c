//! The devices that this build can reach.

use jet_core::Error;
use llama_cpp_sys_2 as sys;

use super::library::{self, string};

/// A GPU, discrete or integrated.
#[derive(Debug, Clone)]
pub struct Gpu {
    /// `cuda`, `metal` or `vulkan`.
    pub backend: String,
    pub name: String,
    pub description: String,
    pub integrated: bool,
    pub memory_bytes: u64,
    /// Its place in ggml's registry, which never shrinks.
    index: usize,
}

impl Gpu {
    pub(super) fn raw(&self) -> sys::ggml_backend_dev_t {
        // SAFETY: `gpus` took the index from the registry.
        unsafe { sys::ggml_backend_dev_get(self.index) }
    }
}

/// Every GPU that has a compiled backend and a working driver.
pub fn gpus() -> Result<Vec<Gpu>, Error> {
    library::start()?;
    // SAFETY: every index is below the count. Devices, their registries and their names live as
    // long as the process.
    let describe = |index| unsafe {
        let device = sys::ggml_backend_dev_get(index);
        let integrated = match sys::ggml_backend_dev_type(device) {
            sys::GGML_BACKEND_DEVICE_TYPE_GPU => false,
            sys::GGML_BACKEND_DEVICE_TYPE_IGPU => true,
            _ => return None,
        };
        let registry =
            string(sys::ggml_backend_reg_name(sys::ggml_backend_dev_backend_reg(device)))?;
        let (mut free, mut total) = (0, 0);
        sys::ggml_backend_dev_memory(device, &mut free, &mut total);
        Some(Gpu {
            backend: if registry == "MTL" { "metal".into() } else { registry.to_lowercase() },
            name: string(sys::ggml_backend_dev_name(device))?,
            description: string(sys::ggml_backend_dev_description(device))?,
            integrated,
            memory_bytes: total as u64,
            index,
        })
    };
    // SAFETY: the library has started.
    Ok((0..unsafe { sys::ggml_backend_dev_count() }).filter_map(describe).collect())
}
