"""Where both programs of the frozen app start. Hooks come this way too, so it imports next to nothing."""

import os
import sys
from pathlib import Path

from pantheon_desktop import cli
from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError


def main() -> None:
    restore_environment()
    match sys.argv[1:]:
        case [executable.RUN_MODULE, module, *arguments] if module.startswith("pantheon_desktop."):
            import runpy

            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__")
        case _ if Path(sys.executable).stem == executable.TRAY_PROGRAM:
            _run_without_a_terminal()
        case _:
            cli.main()


def restore_environment() -> None:
    """Undo PyInstaller's set-up, or git, ssh and terminals would load the bundle's libraries in the place of their own.

    This process keeps finding them. One of Pantheon's own children is set up afresh.
    """
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    if sys.platform == "win32":
        import ctypes

        os.add_dll_directory(vars(sys)["_MEIPASS"])  # Unlike the other, children do not inherit it.
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    elif sys.platform == "darwin":
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*os.get_exec_path(), *executable.HOMEBREW]))
    elif original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    else:
        os.environ.pop("LD_LIBRARY_PATH", None)


def _run_without_a_terminal() -> None:
    """Nobody reads its standard error, so a reason not to start, such as having no git, is shown in a box."""
    if sys.stderr is None:
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115 - for the process's life.
    try:
        cli.main()
    except SystemExit as ending:
        from pantheon_desktop.app.desktop.display import why_no_tray

        if isinstance(failure := ending.__context__, PantheonError | OSError) and not why_no_tray():
            from pantheon_desktop.ui.startup import show_failure

            show_failure(str(failure))
        raise
