- id: sdl-lint
  name: sdl lint
  description: Validates the whole sdl config. Name its folders in `args`, unless it is `feeds`.
  entry: sdl lint
  language: python
  # A deleted file can break a config, and matches no `files` pattern.
  always_run: true
  # A file alone is not a valid config.
  pass_filenames: false
