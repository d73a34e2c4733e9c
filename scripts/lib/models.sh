# Puts models from Jet's cache into a plain folder. Source it; do not run it.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# place FILE NAME: a hard link takes no space; across file systems it has to be a copy.
place() {
  local folder=${JET_MODELS_DIR:-$JET_ROOT/models}
  local target=$folder/$2
  mkdir -p "$folder"
  if [[ ! $1 -ef $target ]] && ! cmp -s "$1" "$target"; then
    rm -f "$target.part"
    ln -L "$1" "$target.part" 2>/dev/null || cp "$1" "$target.part"
    mv -f "$target.part" "$target"
  fi
  echo "$target"
}

# fetch_model PULL_ARGS...: prints the path of each file that it placed.
fetch_model() {
  local paths model projector part
  paths=$("${JET_BIN:-$JET_ROOT/scripts/jet}" pull "$@")
  { read -r model && { read -r projector || true; }; } <<<"$paths"
  if [[ $model == *-00001-of-*.gguf ]]; then
    for part in "${model%-00001-of-*}"-*-of-"${model##*-of-}"; do place "$part" "${part##*/}"; done
  else
    place "$model" "${model##*/}"
  fi
  # Named after its model, because many repositories call theirs mmproj-F16.gguf.
  [[ -z $projector ]] || place "$projector" "mmproj-${model##*/}"
}
