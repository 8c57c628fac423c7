"""The script that PyInstaller freezes."""

from pantheon_desktop.cli.frozen import main

main()
