"""The built-in rules, most specific first: where two find exactly the same text, the earlier one names it.

A rule's name is written into vaults as `[masked:<name>]`, so a name that was once in use must stay.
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
from pantheon_desktop.masking.rules.rule import together
from pantheon_desktop.masking.values import FOREIGN_PASSWORD

_BY_NAME = (*assignments.RULES, *code.RULES, *pairs.RULES, *blocks.RULES, *tables.RULES, *prose.RULES)
# Each of those rules needs one of these words.
_TELLING_WORD = (
    r"(?i:pass|pw|psk|secret|token|cred|key|auth|salt|pepper|seed|bearer|jwt|hmac|cookie|log ?in|sign in|in as "
    rf"|(?:recovery|backup) code)|_PAT|_PIN|_SIGNATURE|SESS|Opaque|{FOREIGN_PASSWORD}"
)

RULES = (
    *private_keys.RULES,
    *providers.RULES,
    *web.RULES,
    *commands.RULES,
    *files.RULES,
    code.LOGINS,
    together("secret", _TELLING_WORD, _BY_NAME),
)
