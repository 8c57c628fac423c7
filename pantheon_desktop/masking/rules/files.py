"""Finds passwords in credential files and statements that have a syntax of their own."""

import re

from pantheon_desktop.masking.rules.rule import pattern_rule, secret_after, value_after
from pantheon_desktop.masking.rules.syntax import BARE_WORD, BREAK, IN_LINE, QUOTE
from pantheon_desktop.masking.values import is_credential, is_literal, looks_like_password

# The gap to the next word, or to any word of the next line, whose start may be a line number or a log's prefix.
_NETRC_GAP = rf"(?:[ \t]+|[ \t]*{BREAK}{IN_LINE}*?)"
# The end of the host, then the port, the database and the user: db:5432:shop:app:
_PGPASS_FIELDS = r"[\w*]:(?:[1-9]\d\d\d\d?|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):"
_WORDPRESS_SALT_BYTES = 64
_CRYPT_PREFIX = r"\$(?:apr1|2[abxy]|[156y])\$"
# WITH PASSWORD, IDENTIFIED BY, ALTER ROLE app PASSWORD, SET PASSWORD FOR app =
_SQL_PASSWORD = (
    r"(?:PASSWORD|(?i:(?:with|encrypted|login|superuser|createdb) password|identified (?:with \w+ )?by)) "
    r"|(?i:(?:user|role) \S+ password )|PASSWORD\(|(?i:set password for \S+ = )"
)
_END_OF_AN_IP_ADDRESS = re.compile(rb"[0-9a-f]{1,4}(?:[:/].*)?")


def _is_pgpass_password(value: bytes) -> bool:
    """Return whether the last field is a password. An IPv6 address can have the shape of such a line."""
    return is_credential(value) and not _END_OF_AN_IP_ADDRESS.fullmatch(value)


def _is_wordpress_secret(value: bytes) -> bool:
    """Return whether the value is literal, or is a salt, whose punctuation can look like a placeholder."""
    return is_literal(value) or len(value) == _WORDPRESS_SALT_BYTES


def _is_unquoted_sql_password(value: bytes) -> bool:
    """Return whether the word after IDENTIFIED BY is a password, and not a keyword such as VALUES."""
    return is_literal(value) and not value.isupper()


RULES = (
    # .netrc
    value_after(
        "password",
        rf"(?:machine {BARE_WORD}|default){_NETRC_GAP}login {BARE_WORD}{_NETRC_GAP}password[ \t]+",
        hint=r"(?:\s|\\[nt]|→|:)login \S",
    ),
    # .pgpass: host, port, database, user and password.
    secret_after("password", _PGPASS_FIELDS, r"""(?:\\+:|[^\s"'`\\])+""", _is_pgpass_password),
    # .htpasswd and /etc/shadow, whose hashes can be cracked.
    pattern_rule("password", rf"\w:{_CRYPT_PREFIX}", rf"\w:(?P<secret>{_CRYPT_PREFIX}[\w./$=]{{20,}})"),
    secret_after("password", r"\w:\{S?SHA\}", "[[:alnum:]+/=]{20,}"),
    # Docker's config.json.
    secret_after("password", r'"auth\\*": ?\\*"', r"[A-Za-z0-9+/]{12,}={0,2}", then=r'\\*"'),
    # Bundler's config, which names a host and gives `user:password`.
    secret_after("password", rf"BUNDLE_\w+__\w+(?:: |=){QUOTE}?[\w.@-]+:", BARE_WORD),
    # WordPress, whose salts hold spaces and every kind of punctuation.
    secret_after(
        "password",
        rf"define\( ?{QUOTE}[A-Z_]*(?:PASSWORD|SECRET|TOKEN|KEY|SALT){QUOTE}, *{QUOTE}",
        r"""[^\n"'\\]+""",
        _is_wordpress_secret,
    ),
    # PgBouncer's list of users.
    secret_after("password", rf'" {QUOTE}(?:md5|SCRAM-SHA-256\$)', r"[\w+/=:$]{32,}"),
    # Redis, OpenLDAP, HAProxy and Cisco IOS.
    value_after("password", r"(?:requirepass|masterauth|rootpw|bindpw|auth_pass) +", is_credential),
    value_after("password", r"stats auth \w+:|insecure-password |(?:ACL SETUSER|user) \w+ on >"),
    value_after("password", r"(?:enable|username \S+) (?:secret|password) (?:\d )?", looks_like_password),
    # SQL.
    secret_after("password", rf"(?:{_SQL_PASSWORD})\\*'", r"[^\s'\\][^\n'\\]*", then=r"\\*'"),
    value_after("password", "IDENTIFIED BY ", _is_unquoted_sql_password),
)
