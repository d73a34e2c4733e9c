# Prepares builds for other targets, on x86-64 Linux with micromamba. Source it; do not run it.
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

# cross_cargo SUBCOMMAND ARGS...: builds the standard library from its source, so that a target needs
# nothing from rustup.
cross_cargo() {
  local version toolchain
  version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$JET_ROOT/Cargo.toml")
  toolchain=$(conda_env rust-source "rust=$version" "rust-src=$version")
  (
    cd "$JET_ROOT" || exit
    export RUSTC=$toolchain/bin/rustc RUSTC_BOOTSTRAP=1 CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
    "$toolchain/bin/cargo" "$1" -Zbuild-std --locked "${@:2}"
  )
}
