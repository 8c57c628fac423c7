"""What the front ends need from the desktop, without Qt."""
