"""Lists the built-in rules, most specific first. Where two rules find the same text, the earlier rule names it.

A rule's name is written into vaults as `[masked:<name>]`, so a name that was once in use must stay. After any change to
what the rules find, raise `masker.RULES_REVISION`.
"""

from pantheon_desktop.masking.rules import (
    assignments,
    blocks,
    code,
    commands,
    files,
    pairs,
    private_keys,
    prose,
    providers,
    tables,
    web,
)
from pantheon_desktop.masking.rules.rule import grouped_rule
from pantheon_desktop.masking.values import FOREIGN_PASSWORD

_RULES_BY_KEYWORD = (*assignments.RULES, *code.RULES, *pairs.RULES, *blocks.RULES, *tables.RULES, *prose.RULES)
# None of the rules above finds anything in a text that has none of these words.
_ANY_KEYWORD = (
    r"(?i:pass|pw|psk|secret|token|cred|key|auth|salt|pepper|seed|bearer|jwt|hmac|cookie|log ?in|sign in|in as "
    rf"|(?:recovery|backup) code)|_PAT|_PIN|_SIGNATURE|SESS|Opaque|{FOREIGN_PASSWORD}"
)

RULES = (
    *private_keys.RULES,
    *providers.RULES,
    *web.RULES,
    *commands.RULES,
    *files.RULES,
    code.LOGIN_RULE,
    grouped_rule("secret", _ANY_KEYWORD, _RULES_BY_KEYWORD),
)
