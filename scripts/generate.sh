#!/usr/bin/env bash
# Rewrites the files that derive from the source. Tests fail while one is out of date.
set -euo pipefail
source "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"
ensure_venv test
cd -- "$root"

.venv/bin/sdl json-schema >schemas/config.schema.json
.venv/bin/python scripts/reference.py >docs/reference.md
.venv/bin/python -m tests.sql.function_list
