"""The tray, and in `window` the main window. This is the only package that imports Qt."""
