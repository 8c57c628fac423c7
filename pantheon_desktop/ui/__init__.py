"""The tray. This is the only package that imports Qt."""
