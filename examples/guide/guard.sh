#!/bin/sh
# Reads an agent's tool call as JSON. Status 0 lets its command run, and 2 blocks it.
timeout 30 jet ask "Does this shell command delete or overwrite anything?" --threshold 0.1 \
  --input-format jsonl --state-columns tool_input.command >/dev/null
case $? in
  1) exit 0 ;;
  0) echo "blocked: it may destroy data" >&2 ;;
  *) echo "blocked: the guard gave no answer" >&2 ;;
esac
exit 2
