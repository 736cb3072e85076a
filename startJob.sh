#!/usr/bin/env bash
# Runs `sdl run` with these arguments, and with `--config feeds` unless they name a config.
set -euo pipefail
source "$(dirname -- "${BASH_SOURCE[0]}")/scripts/venv.sh"
ensure_venv

feeds=$root/feeds
[[ $PWD != "$root" ]] || feeds=feeds
# `sdl` takes this only where no --config is given.
export SDL_CONFIGURATION=${SDL_CONFIGURATION:-$feeds}
exec "$root/.venv/bin/python" -P -m sdl run "$@"
