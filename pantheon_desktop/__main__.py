from pantheon_desktop.cli import main

main()
