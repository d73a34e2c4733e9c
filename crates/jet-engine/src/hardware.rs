//! Chooses the devices and threads that a model runs on.

use jet_core::{Error, Setting, ensure, failure};
use jet_llama::{Gpu, Kernels, Placement};

use crate::{Backend, EngineConfig};

/// The GPU backends in `auto`'s order of preference, and whether this build has each.
const GPU_BACKENDS: [(Backend, bool); 3] = [
    (Backend::Cuda, cfg!(feature = "cuda")),
    // llama.cpp builds Metal on macOS with or without the feature.
    (Backend::Metal, cfg!(target_os = "macos")),
    (Backend::Vulkan, cfg!(feature = "vulkan")),
];

const KERNELS: [(&str, Kernels); 5] = [
    ("jet", Kernels::Jet),
    ("avx-vnni", Kernels::Named("avx-vnni")),
    ("avx2", Kernels::Named("avx2")),
    ("dotprod", Kernels::Named("dotprod")),
    ("stock", Kernels::Stock),
];

pub(crate) fn compiled_backends() -> Vec<Backend> {
    let gpus = GPU_BACKENDS.into_iter().filter_map(|(backend, built)| built.then_some(backend));
    gpus.chain([Backend::Cpu]).collect()
}

pub(crate) fn placement(config: &EngineConfig) -> Result<Placement, Error> {
    let unsupported = |why: String| {
        Err(failure!(Unsupported, why, ", or use ", Setting::Backend.set_to(Backend::Auto)))
    };
    let backend = config.backend;
    if backend != Backend::Auto && !compiled_backends().contains(&backend) {
        return unsupported(format!(
            "this build has no {backend} backend; build Jet with the cargo feature `{backend}`"
        ));
    }
    let gpus =
        if backend == Backend::Cpu { Vec::new() } else { choose(backend, jet_llama::gpus()?) };
    if gpus.is_empty() && !matches!(backend, Backend::Auto | Backend::Cpu) {
        return unsupported(format!("no {backend} device was found; check its driver"));
    }
    Ok(Placement {
        gpus,
        gpu_layers: config.gpu_layers,
        cpu_moe_layers: config.cpu_moe_layers,
        no_mmap: !config.use_mmap,
        kernels: switch("JET_KERNELS", &KERNELS)?.unwrap_or_default(),
        threads: threads(config),
        describe_only: false,
    })
}

/// The devices of one backend only, since one card can appear under both CUDA and Vulkan.
fn choose(wanted: Backend, mut gpus: Vec<Gpu>) -> Vec<Gpu> {
    let first_usable = GPU_BACKENDS
        .into_iter()
        .filter(|&(backend, _)| wanted == Backend::Auto || wanted == backend)
        .map(|(backend, _)| backend.to_string())
        .find(|backend| gpus.iter().any(|gpu| gpu.backend == *backend));
    gpus.retain(|gpu| Some(&gpu.backend) == first_usable.as_ref());
    // Layers are spread over all chosen devices, so an integrated one would slow a discrete one.
    if gpus.iter().any(|gpu| !gpu.integrated) {
        gpus.retain(|gpu| !gpu.integrated);
    }
    gpus
}

/// A core's second hardware thread adds contention to matrix products, not speed. The standard
/// library's count obeys the affinity mask, and the quotas of this cgroup and of those above it.
pub(crate) fn threads(config: &EngineConfig) -> usize {
    let allowed = || std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    config.threads.unwrap_or_else(|| num_cpus::get_physical().min(allowed()))
}

/// `JET_READOUT` overrides where the softmax runs, to check one path against the other.
pub(crate) fn device_readout() -> Result<Option<bool>, Error> {
    switch("JET_READOUT", &[("device", true), ("host", false)])
}

/// The choice that an environment variable names, if it is set.
fn switch<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<Option<T>, Error> {
    let given = std::env::var(name).unwrap_or_default();
    let chosen = choices.iter().find(|(word, _)| *word == given).map(|&(_, choice)| choice);
    let words = choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" or ");
    ensure!(chosen.is_some() || given.is_empty(), "{name} is {given:?}; it must be {words}");
    Ok(chosen)
}
