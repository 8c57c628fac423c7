"""Checks for the optional libraries that Pantheon's extras install."""

import importlib.util

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.executable import is_frozen


def require_extra(extra: str, purpose: str, *modules: str, alternative: str = "") -> None:
    """Raise a PantheonError that says how to install an extra, unless all of these modules are there.

    `purpose` starts the message, as "Asking a model" does. `alternative` is a last sentence, which says how to do
    without the extra.
    """
    if all(importlib.util.find_spec(module) for module in modules):
        return
    if is_frozen():
        remedy = "The packaged app leaves it out. Install Pantheon from its source to get it."
    else:
        remedy = (
            f'In Pantheon\'s clone, install it as you did Pantheon: `pipx install --force ".[{extra}]"`, '
            f'`pip install ".[{extra}]"` or `python3 scripts/run.py --with {extra}`.'
        )
    if alternative:
        remedy += f" {alternative}"
    raise PantheonError(f"{purpose} needs Pantheon's `{extra}` extra.\n{remedy}")
