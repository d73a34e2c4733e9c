# Prepares a cargo build. Source it; do not run it.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

as_root() {
  if [[ $(id -u) == 0 ]]; then
    "$@"
  elif have sudo; then
    # sudo asks on the terminal, so it can succeed without one only if it needs no password.
    sudo "$@"
  else
    return 1
  fi
}

# package_for MANAGER TOOL
package_for() {
  case $1:$2 in
    apt-get:c++) echo g++ ;;
    dnf:c++) echo gcc-c++ ;;
    pacman:c++ | brew:c++) echo gcc ;;
    apt-get:libclang) echo libclang-dev ;;
    dnf:libclang) echo clang-devel ;;
    pacman:libclang) echo clang ;;
    brew:libclang) echo llvm ;;
    *) echo "$2" ;;
  esac
}

# install_tools TOOL...: stdin is kept away from the installer, because it may hold jet's input.
install_tools() {
  local manager tool command
  for manager in apt-get dnf pacman brew ""; do ! have "$manager" || break; done
  case $manager in
    apt-get) command=(apt-get install --yes --no-install-recommends) ;;
    dnf) command=(dnf install --assumeyes) ;;
    pacman) command=(pacman --sync --needed --noconfirm) ;;
    brew) command=(brew install) ;;
    *) fail "install these with your system's package manager, then run this again: $*" ;;
  esac
  for tool in "$@"; do command+=("$(package_for "$manager" "$tool")"); done
  note "Installing missing tools: ${command[*]}"
  {
    case $manager in
      brew) "${command[@]}" ;;
      apt-get)
        # One unreachable source fails the update, though the packages may be in another.
        as_root apt-get update --quiet || true
        as_root env DEBIAN_FRONTEND=noninteractive "${command[@]}"
        ;;
      *) as_root "${command[@]}" ;;
    esac
  } </dev/null >&2 || fail "could not install them. As a user who may install packages, run: ${command[*]}"
}

# Looks where bindgen does.
have_libclang() {
  [[ -n ${LIBCLANG_PATH:-} || $(uname -s) != Linux ]] && return
  local folder
  for folder in /usr{,/local}/lib{,64}{,/*,/llvm*/lib} "$(llvm-config --libdir 2>/dev/null)"; do
    if compgen -G "$folder/libclang.so*" >/dev/null || compgen -G "$folder/libclang-[0-9]*.so*" >/dev/null; then
      return
    fi
  done
  return 1
}

ensure_build_tools() {
  have cargo || fail "cargo is not on PATH. Install Rust (https://rust-lang.org/tools/install), then open a new terminal."
  local missing=()
  have cmake || missing+=(cmake)
  case $(uname -s) in
    Darwin)
      # Apple's tools bring the compiler, make and libclang.
      xcode-select --print-path >/dev/null 2>&1 || fail "install Apple's compiler first: xcode-select --install"
      ;;
    MINGW* | MSYS* | CYGWIN*)
      have cmake || fail "install Visual Studio's C++ build tools, then: winget install Kitware.CMake LLVM.LLVM"
      ;;
    *)
      have make || missing+=(make)
      [[ -n ${CXX:-} ]] || have c++ || missing+=(c++)
      have_libclang || missing+=(libclang)
      ;;
  esac
  [[ ${#missing[@]} == 0 ]] || install_tools "${missing[@]}"
}

# Cargo does not notice a change of CUDA architectures, and would keep the old kernels.
forget_other_cuda_architectures() {
  local record=$CARGO_TARGET_DIR/cuda-architectures wanted=${CMAKE_CUDA_ARCHITECTURES:-default}
  if [[ -f $record && $(cat "$record") != "$wanted" ]]; then
    note "The CUDA architectures are now $wanted: rebuilding llama.cpp."
    cargo clean --release --package llama-cpp-sys-2
  fi
  mkdir -p "$CARGO_TARGET_DIR"
  echo "$wanted" >"$record"
}

# workspace_cargo SUBCOMMAND ARGS...: every profile and feature set has its own build of llama.cpp,
# so all scripts go through here and share one.
workspace_cargo() {
  local subcommand=$1 features=${JET_FEATURES:-} feature flags=()
  shift
  ensure_build_tools
  for feature in ${features//,/ }; do
    case $feature in
      cpu) ;;
      cuda | metal | vulkan) flags+=(--features "jet-cli/$feature") ;;
      *) fail "JET_FEATURES has '$feature'; it takes cpu, cuda, metal and vulkan, separated by commas" ;;
    esac
  done
  (
    cd "$JET_ROOT" || exit
    [[ $features != *cuda* ]] || forget_other_cuda_architectures
    cargo "$subcommand" --release --workspace --locked ${flags[@]+"${flags[@]}"} "$@"
  )
}

# build_jet [--example NAME]...: builds $CARGO_TARGET_DIR/release/jet, and those examples beside it.
build_jet() {
  workspace_cargo build --bin jet "$@" </dev/null >&2
}

require_portable_build() {
  if [[ "${RUSTFLAGS:-} ${CARGO_ENCODED_RUSTFLAGS:-} ${CARGO_BUILD_RUSTFLAGS:-}" == *target-cpu=native* ]]; then
    fail "a build with target-cpu=native may not run on other machines; unset RUSTFLAGS"
  fi
}

# The scripts change folder, so a relative target folder is fixed first.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$JET_ROOT/target}
[[ $CARGO_TARGET_DIR == /* || $CARGO_TARGET_DIR == ?:* ]] || CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR

if [[ -n ${JET_CUDA_ARCHITECTURES:-} ]]; then
  export CMAKE_CUDA_ARCHITECTURES=${JET_CUDA_ARCHITECTURES//[, ]/;}
fi

# With this set, llama.cpp's build leaves out AVX2, and Jet is several times slower.
unset SOURCE_DATE_EPOCH
