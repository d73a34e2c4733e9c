//! The devices that this build can reach.

use jet_core::Error;
use llama_cpp_2::{LlamaBackendDevice, LlamaBackendDeviceType, list_llama_ggml_backend_devices};
use llama_cpp_sys_2 as sys;
use serde::Serialize;

use super::library;

/// A GPU, discrete or integrated.
#[derive(Debug, Clone, Serialize)]
pub struct Gpu {
    /// `cuda`, `metal` or `vulkan`.
    pub backend: String,
    pub name: String,
    pub description: String,
    #[serde(skip)]
    pub integrated: bool,
    pub memory_bytes: u64,
    /// Its place in ggml's registry, which never shrinks.
    #[serde(skip)]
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
    Ok(list_llama_ggml_backend_devices().into_iter().filter_map(as_gpu).collect())
}

fn as_gpu(device: LlamaBackendDevice) -> Option<Gpu> {
    let integrated = match device.device_type {
        LlamaBackendDeviceType::Gpu => false,
        LlamaBackendDeviceType::IntegratedGpu => true,
        _ => return None,
    };
    Some(Gpu {
        backend: if device.backend == "MTL" {
            "metal".into()
        } else {
            device.backend.to_lowercase()
        },
        name: device.name,
        description: device.description,
        integrated,
        memory_bytes: device.memory_total as u64,
        index: device.index,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(device_type: LlamaBackendDeviceType) -> LlamaBackendDevice {
        LlamaBackendDevice {
            index: 1,
            name: "MTL0".into(),
            description: "Apple M2".into(),
            backend: "MTL".into(),
            memory_total: 16,
            memory_free: 9,
            device_type,
        }
    }

    #[test]
    fn only_gpus_are_listed_and_with_the_fields_that_jet_prints() {
        assert!(as_gpu(device(LlamaBackendDeviceType::Cpu)).is_none());
        let gpu = as_gpu(device(LlamaBackendDeviceType::IntegratedGpu)).unwrap();
        assert!(gpu.integrated);
        assert_eq!(
            serde_json::to_string(&gpu).unwrap(),
            r#"{"backend":"metal","name":"MTL0","description":"Apple M2","memory_bytes":16}"#
        );
    }
}
