"""Finds passwords that programs take after short flags, as plain arguments or from a pipe.

A flag that says what it holds, such as `--password`, is left to `assignments.py`.
"""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import NAME_END, is_secret
from pantheon_desktop.masking.rules.rule import Rule, ValueCheck, pattern_rule, secret_after, value_after
from pantheon_desktop.masking.rules.syntax import BARE_WORD, IN_LINE, NEXT_LINE, QUOTE, WORD_START, read_value
from pantheon_desktop.masking.values import is_credential, is_literal, looks_like_password, looks_random

# An argument such as -e "SELECT 1; SELECT 2", inside which a semicolon does not end the command.
_QUOTED_STATEMENTS = r"""-[ec] (?:"[^\n"]*"|'[^\n']*')"""
# The rest of one command, which may go on after a backslash, up to the space before an argument.
_ARGUMENTS = rf"(?:[ ](?:\\+{NEXT_LINE}|[^\n|;&\\]|[;&]\w|\\[^n]|{_QUOTED_STATEMENTS})*?)?[ \t]"
_USER = r"""[^\s:"']*"""

# For each group of programs, what comes just before the password.
_PASSWORD_FLAGS = {
    r"(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|acr|oc|cf|fly|argocd) login": "-p[ =]?",
    r"mongo(?:sh|dump|restore|export|import|stat)?|cqlsh|cypher-shell|twine upload|jf": "-p ",
    r"sshpass|7za?|u?rar": "-p ?",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": "(?:-a|(?i:auth)) ",
    r"sqlcmd|bcp|osql|isql|mosquitto_[ps]ub|ipmitool|(?:un)?zip": "-P ?",
    r"ldap(?:search|add|modify|delete|whoami|passwd)|(?:add|find)-(?:generic|internet)-password": "-w ",
    r"ssh-keygen": "-[NP] ",
    r"openssl": "(?:-k |pass:)",
    r"snmp(?:walk|get|set|bulkwalk)": "-[cAX] ",
    r"smbclient|rpcclient": r"-U ?[\w./\\-]+%",
    r"xfreerdp|signtool": "/p[: ]",
    r"rabbitmqctl": r"(?:add_user|change_password|authenticate_user) \S+ ",
    r"htpasswd": r"-(?:[a-zA-Z]*(?:n[a-zA-Z]*b|b[a-zA-Z]*n)[a-zA-Z]*|[a-zA-Z]*b[a-zA-Z]* \S+) \S+ ",
    r"mosquitto_passwd": r"-b (?:-c )?\S+ \S+ ",
    r"mc (?:alias set|config host add)": r"http\S+ \S+ ",
    r"nmcli": r"(?:password|wifi-sec\.psk) ",
    r"gh secret set": "(?:-b|--body)[ =]",
    r"secretsmanager|keyvault secret set": "(?:--secret-string|--value)[ =]",
    r"nuget push": "-k ",
    r"useradd|usermod": "-p ",
    r"net use": r"/(?i:user):\S+ ",
    r"kubeadm": "--certificate-key[ =]",
}
# A password with no flag before it could be any word of a sentence about the program, so it must look like one.
_WITHOUT_A_FLAG = (
    r"(?:(?:vault|bao|cargo) login|authtoken|(?:wpa_passphrase|net user) \S+|mysqladmin(?: \S+)*? password) "
)

# Programs that take `user:password`, and the flags for it: curl -u me:…
_TAKES_A_LOGIN = r"curl(?:\.exe)?|wget|https?|xh|lftp|ab|etcdctl"
_LOGIN_FLAG = r"[ \t](?:-[a-zA-Z]*[uU][ ]*|-[aA] |--(?:proxy-)?user[ =]|--auth[ =])"
_LOGIN_HINT = rf"{_LOGIN_FLAG}{QUOTE}?[\w.@$+{{}}/-]*:"
_UP_TO_LOGIN = rf"{WORD_START}(?:{_TAKES_A_LOGIN})(?:[ ](?:[^\n&]|&[^\n&]|\\\r?\n)*?)??{_LOGIN_FLAG}"

# Commands that read a password from their input: sudo -S, docker login --password-stdin
_READS_A_PASSWORD = (
    r"sudo(?: -\w+)* -\w*S|--?(?:pass(?:word|phrase)?|token|key)-(?:stdin|fd)|--with-token"
    r"|passwd --stdin|-pass(?:in)? stdin|\| ?(?:sudo )?(?:kinit|cryptsetup|(?:smb|vnc)?passwd|su )"
    r"|secret (?:set|put|create)|secrets (?:create|versions add)|vercel env add"
)
# A command that prints, up to its text: echo -n, printf '%s\n'
_PRINT = rf"(?:echo|printf)(?: -[ne]+)?(?: {QUOTE}?%s(?:\\+n)?{QUOTE}?)? "
_PASSWORD_READER = re.compile(_READS_A_PASSWORD.encode())
# What follows the printed text: its closing quote, then a pipe or a redirection and where that leads.
_PIPE = re.compile(rb"""\\{0,7}["']? ?[|>][^\n|;&]{0,200}""")
# Much that is encoded or written to such a file is no secret, so the value must look like one.
_MAY_TAKE_A_SECRET = r"\| ?base64(?: -w ?0)?(?:[\n)\"]|\\n|$)|> ?[\w./~-]*(?:pass|secret|token|key)"
_POSSIBLE_SECRET_TAKER = re.compile(_MAY_TAKE_A_SECRET.encode())
_ESCAPED_BREAK_AT_END = re.compile(rb"\\{1,4}n$")

# Commands that take a name and then its value: setx, ENV, npm config set
_SETTERS = (
    r"ENV|setx?|setenv|set -[a-zA-Z]+|(?:config(?:ure)?|secrets?|env|vars?)[ :](?:set|add|put)|config(?: --\w+)?"
    r"|CONFIG SET"
)
_SETTER_HINT = (
    r"(?:ENV|setx?|setenv) \\*.?[A-Z_]{2}|set -[gxU]|CONFIG SET |pypi-token"
    r"|(?:config|configure|secrets?|env|vars?)[ :](?:set|add|put|--)"
)
_SETTING = rf"{WORD_START}(?:{_SETTERS}) {QUOTE}?(?P<name>[\w./:@-]*{NAME_END}|pypi-token\.\w+){QUOTE}? +"
# A command that prints a secret, up to the start of its output: echo $API_KEY, cat db_password.txt
_PRINTS_A_SECRET = (
    rf"(?:echo {QUOTE}?\$\{{?|printenv |cat [\w./~-]*?)(?P<name>\w*{NAME_END})"
    rf"(?:\.txt)?\}}?{QUOTE}?{NEXT_LINE}"
)

# Other options that start with -p, as in `find /var/lib/mysql -print` and `docker run --name mysql -p3306:3306`.
_OTHER_P_OPTION = re.compile(rb"rint[0f]?|erm|ath|rune|[\d.]+:[\d:]+")


def _is_argument(value: bytes) -> bool:
    """Return whether the word is the flag's value, and not the next flag, a path or the shell's own syntax."""
    if value.startswith((b"-", b"/", b"<", b">", b"|", b"&", b"#", b"file://")):
        return looks_like_password(value) and not value.startswith((b"//", b"<", b">"))
    return is_credential(value)


def _is_mysql_password(value: bytes) -> bool:
    return is_credential(value) and not _OTHER_P_OPTION.fullmatch(value)


def _flag_rule(programs: str, flag: str, accepts: ValueCheck = _is_argument) -> Rule:
    """Return a rule for the password that follows a flag anywhere in the arguments of one of the programs."""
    program = f"{WORD_START}(?:{programs})"
    return value_after("password", f"{program}{_ARGUMENTS}{flag}", accepts, hint=f"(?:{programs}) ")


def _find_piped(data: bytes) -> Iterator[ByteSpan]:
    """Yield what `echo` or `printf` hands to a program that reads a password."""
    read_to = 0
    for command in compile_pattern(_PRINT).finditer(data):
        if command.end() < read_to:
            continue
        value = read_value(data, command.end())
        if value is None:
            continue
        start, read_to = value.span

        printed = value.text if value.is_quoted else value.text.partition(b"|")[0]
        pipe = _PIPE.match(data, start + len(printed))
        text = _ESCAPED_BREAK_AT_END.sub(b"", printed)
        if pipe and _is_a_piped_secret(text, pipe[0]):
            yield start, start + len(text)


def _is_a_piped_secret(text: bytes, destination: bytes) -> bool:
    """Return whether printed text is a secret, judging by the command or the file that receives it."""
    if not is_literal(text):
        return False
    if _PASSWORD_READER.search(destination):
        return True
    is_an_assignment = b"=" in text.rstrip(b"=")
    return bool(_POSSIBLE_SECRET_TAKER.search(destination)) and not is_an_assignment and looks_like_password(text)


def _find_settings(data: bytes) -> Iterator[ByteSpan]:
    """Yield the value in `setx API_KEY value`, `npm config set _authToken value` and their like."""
    for setting in compile_pattern(_SETTING).finditer(data):
        name = setting[1]
        value = read_value(data, setting.end())
        if not value or value.text.startswith((b"=", b"-")) or not is_secret(name, value.text):
            continue
        is_in_a_dockerfile = b"ENV " in setting[0]
        if value.is_quoted or looks_like_password(value.text) or is_in_a_dockerfile:
            yield value.span


RULES = (
    *(_flag_rule(programs, flag) for programs, flag in _PASSWORD_FLAGS.items()),
    _flag_rule("(?:mysql|mariadb)[a-z-]*", "-p", _is_mysql_password),
    # `user:password` in single quotes, in double quotes, and with no quotes or no closing quote.
    pattern_rule("password", _LOGIN_HINT, rf"{_UP_TO_LOGIN}'{_USER}:(?P<secret>[^\n']+)'", is_literal),
    pattern_rule("password", _LOGIN_HINT, rf'{_UP_TO_LOGIN}\\*"{_USER}:(?P<secret>[^\n"\\]+)\\*"', is_literal),
    pattern_rule("password", _LOGIN_HINT, rf"{_UP_TO_LOGIN}{QUOTE}?{_USER}:(?P<secret>{BARE_WORD})", _is_argument),
    value_after(
        "password", _WITHOUT_A_FLAG, looks_like_password, hint="login |authtoken |_passphrase |net user |mysqladmin"
    ),
    value_after("password", "ConvertTo-SecureString (?:-(?:String|AsPlainText|Force) )*", _is_argument),
    # Any program that is given a user and then -p.
    value_after("password", r" (?:-[uU]|--user(?:name)?) [\w.@-]+ -[pP] ", looks_like_password),
    # The prompt of redis-cli.
    value_after("password", r"\d> (?:AUTH|auth) ", _is_argument),
    # A key that stands in for the user's name.
    pattern_rule("password", _LOGIN_HINT, rf"{_UP_TO_LOGIN}{QUOTE}?(?P<secret>[\w-]+):[\s\"'\\]", looks_random),
    # An `expect` script that answers a prompt.
    secret_after("password", rf"assword:? ?\*?{QUOTE}(?: \{{ |;? |{NEXT_LINE} *)send (?:-- )?{QUOTE}", BARE_WORD),
    value_after("password", rf"lftp{_ARGUMENTS}-u [\w.@-]+,", hint="lftp "),
    # A password that is piped in, or given as a here-string.
    Rule("password", rf"{_READS_A_PASSWORD}|{_MAY_TAKE_A_SECRET}", _find_piped),
    value_after("password", rf"(?:{_READS_A_PASSWORD}){IN_LINE}*?<<< ?", hint="<<<"),
    pattern_rule("password", "chpasswd", rf"\w:(?P<secret>{BARE_WORD}){QUOTE}? ?\| ?(?:sudo )?chpasswd", is_literal),
    pattern_rule("password", "chpasswd", rf"chpasswd ?<<< ?{QUOTE}?[\w.-]+:(?P<secret>{BARE_WORD})", is_literal),
    Rule("password", _SETTER_HINT, _find_settings),
    # A terminal that shows a secret on the line after the command that asked for it.
    value_after(
        "password", _PRINTS_A_SECRET, looks_like_password, hint=r"echo \\*.?\$|printenv |cat \S*(?:ass|oken|ecret|key)"
    ),
    value_after("password", rf"base64 (?:-[dD]|--decode)(?:; ?echo)?{NEXT_LINE}", looks_like_password),
    # What CI systems are told to hide.
    value_after("secret", r"::add-mask::|(?i:issecret=true);?\]"),
    value_after("secret", rf"::set-(?:output|env) name=[\w-]*{NAME_END}::", looks_like_password),
)
