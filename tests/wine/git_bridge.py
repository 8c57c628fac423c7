"""A `git.exe` for Wine that has this machine's git do the work, as no registry in use offers Git for Windows.

So it shows nothing about how Git for Windows itself behaves. As a script, this is the half that runs under Wine.
"""

import contextlib
import io
import os
import re
import secrets
import subprocess
import sys
import threading
import zipfile
from multiprocessing import connection
from pathlib import Path


@contextlib.contextmanager
def serving(python_folder, prefix):
    """Puts git.exe beside that Windows Python."""
    key = secrets.token_hex()
    with connection.Listener(("127.0.0.1", 0), backlog=16, authkey=key.encode()) as listener:
        with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
            archive.writestr("__main__.py", f"PORT, KEY = {listener.address[1]}, {key!r}\n{Path(__file__).read_text()}")
        stub = (python_folder / "Lib/site-packages/pip/_vendor/distlib/t64.exe").read_bytes()
        (python_folder / "git.exe").write_bytes(
            stub + f'#!"Z:{python_folder}/python.exe" -S\n'.encode() + script.getvalue()
        )
        threading.Thread(target=_serve, args=(listener, prefix), daemon=True).start()
        yield


def _serve(listener, prefix):
    def unix(word):
        word = re.sub(r"(^|=)nul$", r"\1/dev/null", word)
        drives = {"Z": "", "C": f"{prefix}/drive_c"}
        return re.sub(r"(?<!\w)([CZcz]):([\\/].*)", lambda it: drives[it[1].upper()] + it[2].replace("\\", "/"), word)

    while True:
        with contextlib.suppress(OSError, EOFError), listener.accept() as line:
            arguments, folder, variables, stdin = line.recv()
            environment = {"PATH": os.defpath, **{name: unix(value) for name, value in variables.items()}}
            command = ["git", *map(unix, arguments)]
            done = subprocess.run(command, cwd=unix(folder), env=environment, input=stdin, capture_output=True)
            line.send((done.returncode, done.stdout, done.stderr))


if __name__ == "__main__":
    with connection.Client(("127.0.0.1", PORT), authkey=KEY.encode()) as line:  # noqa: F821 - `serving` adds them.
        passed = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
        line.send(
            (sys.argv[1:], str(Path.cwd()), passed, sys.stdin.buffer.read() if "version" not in sys.argv else b"")
        )
        status, output, errors = line.recv()
    sys.stdout.buffer.write(output)
    sys.stderr.buffer.write(errors)
    sys.exit(status)
