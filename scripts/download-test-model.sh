#!/usr/bin/env bash
# Usage: scripts/download-test-model.sh [MODEL]
# Fetches qwen3-0.6b, or MODEL, into models/ and prints its path, then any projector's.
set -euo pipefail
source "$(dirname "$0")/lib/models.sh"

[[ $# -le 1 && ${1:-} != -* ]] || fail "usage: scripts/download-test-model.sh [MODEL]"
fetch_model "${1:-qwen3-0.6b}"
