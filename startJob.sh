#!/usr/bin/env bash
# Runs `sdl run` with these arguments, and with `--config feeds` unless they name a config.
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -euo pipefail
script=${BASH_SOURCE[0]}
[[ ! -L $script ]] || script=$(readlink -f -- "$script")
source "$(dirname -- "$script")/scripts/venv.sh"
ensure_venv

feeds=$root/feeds
[[ $PWD != "$root" ]] || feeds=feeds
# `sdl` takes this only where no --config is given.
export SDL_CONFIGURATION=${SDL_CONFIGURATION:-$feeds}
exec "$root/.venv/bin/python" -P -m sdl run "$@"
