from sdl.cli import main

main()
