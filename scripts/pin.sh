#!/usr/bin/env bash
# Rewrites constraints.txt, the tested version of every dependency. Needs uv; --upgrade takes newer ones.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-annotate \
  --custom-compile-command scripts/pin.sh --output-file constraints.txt "$@" pyproject.toml
