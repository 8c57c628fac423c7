"""Credential files and statements that have a syntax of their own."""

import re

from pantheon_desktop.masking.rules.rule import after, matching, value_after
from pantheon_desktop.masking.rules.syntax import BREAK, IN_LINE, QUOTE
from pantheon_desktop.masking.values import is_credential, is_literal, looks_like_password

_WORD = r"""[^\s"'`\\]+"""
# To the next word, or to any word of the next line, whose start may be a line number or a log's prefix.
_NETRC_GAP = rf"(?:[ \t]+|[ \t]*{BREAK}{IN_LINE}*?)"
_PGPASS_PLACE = r"[\w*]:(?:[1-9]\d\d\d\d?|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):"
_WORDPRESS_SALT_LENGTH = 64
_CRYPT = r"\$(?:apr1|2[abxy]|[156y])\$"
_SQL_PASSWORD = (
    r"(?:PASSWORD|(?i:(?:with|encrypted|login|superuser|createdb) password|identified (?:with \w+ )?by)) "
    r"|(?i:(?:user|role) \S+ password )|PASSWORD\(|(?i:set password for \S+ = )"
)
_END_OF_AN_IP_ADDRESS = re.compile(rb"[0-9a-f]{1,4}(?:[:/].*)?")


def _is_pgpass_password(value: bytes) -> bool:
    return is_credential(value) and not _END_OF_AN_IP_ADDRESS.fullmatch(value)


RULES = (
    # .netrc
    value_after(
        "password",
        rf"(?:machine {_WORD}|default){_NETRC_GAP}login {_WORD}{_NETRC_GAP}password[ \t]+",
        hint=r"(?:\s|\\[nt]|→|:)login \S",
    ),
    # .pgpass: host, port, database, user and password.
    after("password", _PGPASS_PLACE, r"""(?:\\+:|[^\s"'`\\])+""", _is_pgpass_password),
    # .htpasswd and /etc/shadow, whose hashes can be cracked.
    matching("password", rf"\w:{_CRYPT}", rf"\w:(?P<secret>{_CRYPT}[\w./$=]{{20,}})"),
    after("password", r"\w:\{S?SHA\}", "[[:alnum:]+/=]{20,}"),
    # Docker's config.json.
    after("password", r'"auth\\*": ?\\*"', r"[A-Za-z0-9+/]{12,}={0,2}", then=r'\\*"'),
    # Bundler's config, which names a host and gives `user:password`.
    after("password", rf"BUNDLE_\w+__\w+(?:: |=){QUOTE}?[\w.@-]+:", _WORD),
    # WordPress, whose salts hold spaces and every kind of punctuation.
    after(
        "password",
        rf"define\( ?{QUOTE}[A-Z_]*(?:PASSWORD|SECRET|TOKEN|KEY|SALT){QUOTE}, *{QUOTE}",
        r"""[^\n"'\\]+""",
        lambda value: is_literal(value) or len(value) == _WORDPRESS_SALT_LENGTH,
    ),
    # PgBouncer's list of users.
    after("password", rf'" {QUOTE}(?:md5|SCRAM-SHA-256\$)', r"[\w+/=:$]{32,}"),
    # Redis, OpenLDAP, HAProxy and Cisco IOS.
    value_after("password", r"(?:requirepass|masterauth|rootpw|bindpw|auth_pass) +", is_credential),
    value_after("password", r"stats auth \w+:|insecure-password |(?:ACL SETUSER|user) \w+ on >"),
    value_after("password", r"(?:enable|username \S+) (?:secret|password) (?:\d )?", looks_like_password),
    # SQL.
    after("password", rf"(?:{_SQL_PASSWORD})\\*'", r"[^\s'\\][^\n'\\]*", then=r"\\*'"),
    value_after("password", "IDENTIFIED BY ", lambda value: is_literal(value) and not value.isupper()),
)
