"""The entry point of both programs of the packaged app. Hooks start here too, so it imports almost nothing."""

import os
import sys
from pathlib import Path

from pantheon_desktop import cli
from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError


def main() -> None:
    """Run one of Pantheon's own modules, the tray, or a command, depending on the program and its arguments."""
    restore_environment()
    match sys.argv[1:]:
        case [executable.RUN_MODULE_OPTION, module, *arguments] if module.startswith("pantheon_desktop."):
            import runpy

            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__")
        case _ if Path(sys.executable).stem == executable.TRAY_PROGRAM:
            _run_without_a_terminal()
        case _:
            cli.main()


def restore_environment() -> None:
    """Undo PyInstaller's changes to the environment, so that git, ssh and terminals load their own libraries.

    This process goes on finding the bundled libraries. A child that is Pantheon itself is set up afresh by PyInstaller.
    """
    for name in list(os.environ):
        if name.startswith("_PYI_"):
            del os.environ[name]

    if sys.platform == "win32":
        import ctypes

        # Children inherit the folder that SetDllDirectory names, but not a folder that is added like this.
        os.add_dll_directory(vars(sys)["_MEIPASS"])
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    elif sys.platform == "darwin":
        folders = dict.fromkeys([*os.get_exec_path(), *executable.HOMEBREW_FOLDERS])
        os.environ["PATH"] = os.pathsep.join(folders)
    elif original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    else:
        os.environ.pop("LD_LIBRARY_PATH", None)


def _run_without_a_terminal() -> None:
    """Run the tray's program. Nobody reads its standard error, so a reason not to start is shown in a dialog."""
    if sys.stderr is None:
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115 - open until exit.
    try:
        cli.main()
    except SystemExit as exit_request:
        from pantheon_desktop.app.desktop.display import find_display_problem

        failure = exit_request.__context__
        if isinstance(failure, PantheonError | OSError) and not find_display_problem():
            from pantheon_desktop.ui.startup import show_failure

            show_failure(str(failure))
        raise
