"""`git http-backend` on loopback behind a token, with the two calls of GitHub's API that Pantheon makes."""

import base64
import contextlib
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import git

TOKEN = "correct-horse-0123456789"


class GitServer(ThreadingHTTPServer):
    """A git host whose attributes a test sets to make it misbehave, and reads to see what it was sent."""

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.token = TOKEN
        self.public = False
        self.offline = False
        self.status = None
        """If set, the HTTP status that answers every request."""
        self.for_strangers = None
        """The status and headers for a request with no login. With a status of None it gets no answer."""
        self.before_a_push = lambda: None
        self.created = []
        """The name of each repository that was created through the API, and whether it is private."""
        self.pushes = []
        """The size of each push, in bytes."""
        self.arguments_seen = b""
        root.mkdir()

    def repository(self, name="you/vault", branch="main"):
        """Create an empty repository, and return its URL."""
        git(self.root, "init", "--bare", f"--initial-branch={branch}", name)
        return self.url(name)

    def url(self, name="you/vault"):
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def note_arguments(self):
        """Record the command lines of the running processes that name this server."""
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                arguments = file.read_bytes()
                if self.url("").encode() in arguments:
                    self.arguments_seen += arguments

    def handle_error(self, request, client_address):
        """Ignore a broken connection, as tests kill the clients."""


@contextlib.contextmanager
def serving(root):
    with GitServer(root) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _token_in(authorization):
    scheme, _, credentials = authorization.partition(" ")
    if scheme == "Basic":
        return base64.b64decode(credentials).decode().partition(":")[2]
    return credentials


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        path, _, query = self.path.partition("?")
        if server.offline:
            return
        body = self._body()
        authorization = self.headers.get("Authorization", "")
        if server.status:
            self._answer(server.status)
        elif server.for_strangers and not authorization and not path.startswith("/sign-in"):
            if server.for_strangers[0]:
                self._answer(*server.for_strangers)
        elif _token_in(authorization) != server.token and not (server.public and "upload-pack" in self.path):
            self._answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif path == "/api/v3/user":
            self._answer(200, body=b'{"login": "You"}')
        elif path.startswith("/api/v3/"):
            self._create(path, json.loads(body))
        else:
            self._git(path, query, body)

    do_POST = do_GET  # noqa: N815

    def _create(self, path, wanted):
        owner = path.split("/")[4] if "/orgs/" in path else "you"  # /api/v3/orgs/OWNER/repos
        name = f"{owner}/{wanted['name']}"
        if (self.server.root / name).exists():
            self._answer(422, body=b'{"errors": [{"message": "name already exists on this account"}]}')
        else:
            self.server.created.append((name, wanted["private"]))
            self.server.repository(name)
            self._answer(201, body=b"{}")

    def _git(self, path, query, body):
        if "receive-pack" in query:
            self.server.note_arguments()
            self.server.before_a_push()
        elif path.endswith("receive-pack") and len(body) > 4:
            self.server.pushes.append(len(body))
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REMOTE_USER": "you",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
