"""The window. It is loaded only when it is first opened, so that the tray stays small."""
