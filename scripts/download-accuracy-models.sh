#!/usr/bin/env bash
# Usage: scripts/download-accuracy-models.sh [--qwen36-vision]
# Fetches qwen3.5-4b and qwen3.6-35b-a3b, 23 GB together, into models/ and prints their paths.
# --qwen36-vision adds the projector of qwen3.6-35b-a3b.
set -euo pipefail
source "$(dirname "$0")/lib/models.sh"

case $* in
  "") qwen36=(--no-projector qwen3.6-35b-a3b) ;;
  --qwen36-vision) qwen36=(qwen3.6-35b-a3b) ;;
  *) fail "usage: scripts/download-accuracy-models.sh [--qwen36-vision]" ;;
esac
fetch_model --no-projector qwen3.5-4b
fetch_model "${qwen36[@]}"
