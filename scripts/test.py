"""Runs the tests, after installing their dependencies if need be. Arguments go to pytest."""

import os
import sys

from environment import ROOT, ensure_venv, exec_command

python = ensure_venv("dev")
os.chdir(ROOT)
exec_command(python, "-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "4", *sys.argv[1:])
