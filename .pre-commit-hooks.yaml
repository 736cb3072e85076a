- id: sdl-lint
  name: sdl lint
  description: Validates the whole sdl config. Name its folders in `args`, unless it is `feeds`.
  entry: sdl lint
  language: python
  files: \.(conf|json|properties|sql|ddl|py)$
  # A file alone is not a valid config, so the changed files only trigger the check.
  pass_filenames: false
