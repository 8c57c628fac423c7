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

RULES = (
    *private_keys.RULES,
    *providers.RULES,
    *web.RULES,
    *commands.RULES,
    *files.RULES,
    *assignments.RULES,
    *code.RULES,
    *pairs.RULES,
    *blocks.RULES,
    *tables.RULES,
    *prose.RULES,
)
