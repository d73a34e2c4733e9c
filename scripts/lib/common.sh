# Shared by the scripts in this repository. Source it; do not run it.

JET_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export JET_ROOT

note() { printf '%s\n' "$*" >&2; }

# Status 2 is also what jet itself returns when it cannot start.
fail() {
  note "error: $*"
  exit 2
}

have() { command -v "$1" >/dev/null 2>&1; }

# conda_env NAME SPEC...: prints the prefix of an environment that holds these conda-forge packages.
conda_env() {
  local prefix="${JET_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/jet-toolchains}/$1"
  shift
  if [[ $(cat "$prefix/jet-specs" 2>/dev/null) != "$*" ]]; then
    have micromamba || fail "install micromamba (https://github.com/mamba-org/mamba) to get: $*"
    note "Installing into $prefix: $*"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" >&2 || fail "micromamba could not install: $*"
    echo "$*" >"$prefix/jet-specs"
  fi
  echo "$prefix"
}
