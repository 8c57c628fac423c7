"""What child processes need on each system."""

import subprocess

NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""As `creationflags`: keeps Windows from flashing a console window for a tray app's child."""
