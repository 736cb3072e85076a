# Save as .github/workflows/sdl.yml. Mistakes show as annotations on the pull request.
name: sdl lint
on: [push, pull_request]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # SDL_GIT_URL is a repository variable: where you clone sdl from.
      - run: pip install "git+$SDL_GIT_URL"
        env:
          SDL_GIT_URL: ${{ vars.SDL_GIT_URL }}
      - run: sdl lint feeds --format github
