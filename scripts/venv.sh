# Sourced by the other scripts. Sets $root, and offers `ensure_venv [extra]`.
root=$(cd -- "${BASH_SOURCE[0]%/*}/.." && pwd)

find_python() {
  local python
  for python in python3 python python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -c 'import sys; print(sys.executable)'
      return
    fi
  done
  echo "sdl needs Python 3.11 or newer on the PATH." >&2
  return 1
}

# Installs sdl into .venv, unless that was done for this folder after the requirements last changed.
ensure_venv() {
  local extra=${1:-} stamp="$root/.venv/.installed-${1:-base}" python
  if [[ $stamp -nt $root/pyproject.toml && $stamp -nt $root/constraints.txt && -x $root/.venv/bin/python
        && $(<"$stamp") == "$root" ]]; then
    return
  fi
  echo "Installing sdl into $root/.venv ..." >&2
  python=$(find_python)
  (
    cd -- "$root"
    # An environment that is broken, or was made for another folder, cannot be repaired.
    if [[ ! -x .venv/bin/python || ! -f .venv/.installed-base || $(<.venv/.installed-base) != "$root" ]]; then
      if command -v uv >/dev/null; then
        # With pip, or the command that an error gives for an extra would install into another Python.
        uv venv --quiet --clear --seed --python "$python" .venv
      else
        "$python" -m venv --clear .venv
      fi
    fi
    local what=(--quiet --constraint constraints.txt --editable ".${extra:+[$extra]}")
    if command -v uv >/dev/null; then
      uv pip install --compile-bytecode --python .venv/bin/python "${what[@]}"
    else
      [[ -x .venv/bin/pip ]] || .venv/bin/python -m ensurepip
      .venv/bin/python -m pip install --disable-pip-version-check "${what[@]}"
    fi
    .venv/bin/python -m compileall -q sdl
  ) >&2
  printf '%s' "$root" | tee "$root/.venv/.installed-base" >"$stamp"
}
