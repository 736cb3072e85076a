#!/usr/bin/env bash
# Times sdl beside its peers. `--help` lists the workloads and options.
set -euo pipefail
source "$(dirname -- "${BASH_SOURCE[0]}")/../scripts/venv.sh"
ensure_venv spark,test
PYTHONPATH=$root exec "$root/.venv/bin/python" -P -m benchmarks "$@"
