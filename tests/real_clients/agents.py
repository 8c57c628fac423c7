"""How to point each real client at the scripted model, with its telemetry off, and drive it."""

import json
import os
import re
import subprocess
import threading

KEY = "dummy-key"


class Agent:
    id_pattern = r'"session_id": ?"([^"]+)"'

    def __init__(self, home, model):
        self.home, self.model, self.project = home, model, home / "shop"
        self.url, self.session = f"http://127.0.0.1:{model.server_port}", None
        # Without PANTHEON_HOME, as a client that the user starts has none.
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1", "LANG": "C.UTF-8"}
        self.environment |= self.variables()
        for name, content in self.files().items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def variables(self):
        return {}

    def files(self):
        return {}

    def say(self, prompt, *steps, rules=(), new=False, status=0):
        """Returns the last request that offered the model tools."""
        self.model.load({"steps": steps or [{"text": "Done."}], "rules": list(rules)})
        self.output = self.run(self.arguments(prompt, None if new else self.session), status)
        self.session = next(iter(re.findall(self.id_pattern, self.output)), self.session)
        return self.requests()[-1]

    def run(self, command, status=0):
        options = {"env": self.environment, "cwd": self.project, "stdin": subprocess.DEVNULL, "timeout": 120}
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert result.returncode == status, result.stdout[-1500:] + result.stderr[-1500:]
        return result.stdout

    def requests(self, *, with_tools=True):
        bodies = (json.loads(line).get("body") for line in self.model.log_path.read_text().splitlines())
        texts = ((json.dumps(body, ensure_ascii=False), body) for body in bodies if body)
        return [text for text, body in texts if not with_tools or body.get("tools") or '"additional_tools"' in text]

    def compact(self, summary):
        self.say("/compact", rules=[{"reply": {"text": summary}}])


class ClaudeCode(Agent):
    def variables(self):
        quiet = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(quiet, "1")}

    def arguments(self, prompt, session):
        return [
            "claude",
            "-p",
            prompt,
            "--output-format",
            "stream-json",
            "--verbose",
            *["--resume", session] * bool(session),
        ]


class Codex(Agent):
    id_pattern = r'"thread_id":"([^"]+)"'

    def variables(self):
        return {"MOCK_API_KEY": KEY}

    def files(self):
        settings = f"""model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "{self.url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
        return {".codex/config.toml": settings}

    def arguments(self, prompt, session):
        return [
            "codex",
            "exec",
            "--json",
            "--dangerously-bypass-hook-trust",
            *["resume", session] * bool(session),
            prompt,
        ]

    def compact(self, summary):
        """It compacts before the next turn."""
        self.say("Go on.", {"text": "Done.", "input_tokens": 255_000})
        self.summary_rules = [{"last": "CONTEXT CHECKPOINT", "reply": {"text": summary}}]

    summary_rules = ()

    def say(self, prompt, *steps, rules=(), new=False):
        return super().say(prompt, *steps, rules=[*rules, *self.summary_rules], new=new)


class Pi(Agent):
    id_pattern = r'"type":"session".*?"id":"([^"]+)"'

    def variables(self):
        return {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def files(self):
        return {
            ".pi/agent/models.json": {"providers": {"anthropic": {"baseUrl": self.url}}},
            ".pi/agent/settings.json": {"compaction": {"keepRecentTokens": 1}},
        }

    def arguments(self, prompt, session):
        return ["pi", "--mode", "json", *["--session", session] * bool(session), "-p", prompt]

    def compact(self, summary):
        self.say(
            "Go on.",
            {"text": "Done.", "input_tokens": 999_000},
            rules=[{"last": "(?i)summar", "reply": {"text": summary}}],
        )

    def rpc(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        return Rpc(subprocess.Popen(["pi", "--mode", "rpc"], env=self.environment, cwd=self.project, **pipes))


class Rpc:
    """Pi as an editor drives it. Like its terminal interface, and unlike `-p`, it can change sessions."""

    def __init__(self, process):
        self.process, self.events = process, []
        self._reader = threading.Thread(target=lambda: self.events.extend(map(json.loads, process.stdout)))
        self._reader.start()

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
            self._reader.join()


class Gemini(Agent):
    def variables(self):
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def files(self):
        return {
            ".gemini/trustedFolders.json": {str(self.project): "TRUST_FOLDER"},
            ".gemini/settings.json": {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            },
        }

    def arguments(self, prompt, session):
        return ["gemini", "-m", "pro", "-o", "stream-json", *["--resume", session] * bool(session), "-p", prompt]


class OpenCode(Agent):
    id_pattern = r'"sessionID":"([^"]+)"'

    def variables(self):
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in quiet}}

    def files(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.url}/v1", "apiKey": KEY},
            "models": {"gpt-5.5": {"limit": {"context": 272_000, "output": 32_000}}},
        }
        settings = {"model": "mock/gpt-5.5", "provider": {"mock": provider}, "autoupdate": False, "share": "disabled"}
        return {".config/opencode/opencode.json": settings | {"compaction": {"tail_turns": 0}}}

    def arguments(self, prompt, session):
        return ["opencode", "run", "--format", "json", *["--session", session] * bool(session), *prompt.split()]

    def compact(self, summary):
        self.say(
            "Go on.",
            {"text": "Done.", "input_tokens": 270_000},
            rules=[{"last": "(?i)summar", "reply": {"text": summary}}],
        )


class Copilot(Agent):
    id_pattern = r'"sessionId":"([^"]+)"'

    def variables(self):
        provider = {"TYPE": "anthropic", "BASE_URL": self.url, "API_KEY": KEY}
        own = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "claude-sonnet-4.6"}
        return own | {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}

    def arguments(self, prompt, session):
        return ["copilot", "--output-format", "json", *[f"--resume={session}"] * bool(session), "-p", prompt]


class Qwen(Agent):
    def variables(self):
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_MODEL": "qwen3-coder-plus"}

    def files(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        return {".qwen/settings.json": settings}

    def arguments(self, prompt, session):
        return ["qwen", "-o", "stream-json", *["--resume", session] * bool(session), "-p", prompt]

    def compact(self, summary):
        self.say("/compress", rules=[{"reply": {"text": f"<state_snapshot>{summary}</state_snapshot>"}}])


AGENTS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "pi": Pi,
    "gemini": Gemini,
    "opencode": OpenCode,
    "copilot": Copilot,
    "qwen": Qwen,
}
