#!/usr/bin/env bash
# Installs what the tests need, and runs them. Arguments go to pytest.
set -euo pipefail
source "$(dirname -- "${BASH_SOURCE[0]}")/../scripts/venv.sh"
ensure_venv test

cd -- "$root"
exec .venv/bin/python -m pytest --numprocesses auto --dist worksteal "$@"
