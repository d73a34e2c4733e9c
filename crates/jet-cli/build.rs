//! Delay-loads the CUDA libraries on Windows, so that `jet.exe` starts with no NVIDIA driver.

use std::path::PathBuf;
use std::{env, fs};

/// The toolkit's major version follows each of these, as in `cublas64_12.dll`.
const TOOLKIT_LIBRARIES: [&str; 3] = ["cudart64_", "cublas64_", "cublasLt64_"];

fn main() {
    println!("cargo::rerun-if-env-changed=CUDA_PATH");
    let msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
    if !msvc || env::var_os("CARGO_FEATURE_CUDA").is_none() {
        return;
    }
    for library in toolkit_libraries().into_iter().chain(["nvcuda.dll".to_owned()]) {
        println!("cargo::rustc-link-arg-bins=/DELAYLOAD:{library}");
    }
    println!("cargo::rustc-link-arg-bins=delayimp.lib");
    // The linker warns of each delay-loaded library that the program turns out not to import.
    println!("cargo::rustc-link-arg-bins=/IGNORE:4199");
}

fn toolkit_libraries() -> Vec<String> {
    let Some(toolkit) = env::var_os("CUDA_PATH").map(PathBuf::from) else {
        println!("cargo::error=the cuda feature needs CUDA_PATH to name the CUDA toolkit's folder");
        return Vec::new();
    };
    // CUDA 13 moved its libraries from bin to bin/x64.
    ["bin", "bin/x64"]
        .iter()
        .filter_map(|folder| fs::read_dir(toolkit.join(folder)).ok())
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| name.ends_with(".dll"))
        .filter(|name| TOOLKIT_LIBRARIES.iter().any(|prefix| name.starts_with(prefix)))
        .collect()
}
