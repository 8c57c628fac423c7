"""The command that lists and corrects the items of a session's working state."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import (
    budget_option,
    everywhere_option,
    json_option,
    open_app,
    optional_session_argument,
    resolve_session,
    space_option,
    target_option,
)
from pantheon_desktop.cli.output import TEXT_BYTES, TITLE_BYTES, print_result
from pantheon_desktop.core.text import counted, one_line

if TYPE_CHECKING:
    from pantheon_desktop.core.records import AmendmentAction
    from pantheon_desktop.query.views import ItemView, WorkingState

_PAST_TENSE = {"pin": "Pinned", "edit": "Edited", "strike": "Struck", "restore": "Restored"}
_QUOTE_INDENT = " " * 11
"""It puts a quotation under the text of its item, past the item's id."""


@click.command()
@optional_session_argument
@space_option
@everywhere_option
@click.option("--all", "show_all", is_flag=True, help="Also list the items that the handoff has no room for.")
@click.option("--pin", metavar="ITEM", multiple=True, help="Keep an item in this and later handoffs. Repeatable.")
@click.option(
    "--edit",
    metavar="ITEM TEXT",
    type=(str, str),
    multiple=True,
    help="Replace an item's text with your own, and pin the item. Repeatable.",
)
@click.option(
    "--add",
    metavar="SECTION TEXT",
    type=(str, str),
    multiple=True,
    help="Add your own item to a section: constraints, decisions, rejected or open. Repeatable.",
)
@click.option(
    "--strike", metavar="ITEM", multiple=True, help="Remove an item from this and later handoffs. Repeatable."
)
@click.option("--restore", metavar="ITEM", multiple=True, help="Undo a pin, edit, strike or addition. Repeatable.")
@target_option
@budget_option
@json_option
def state(
    session: str | None,
    space: str | None,
    everywhere: bool,
    show_all: bool,
    pin: tuple[str, ...],
    edit: tuple[tuple[str, str], ...],
    add: tuple[tuple[str, str], ...],
    strike: tuple[str, ...],
    restore: tuple[str, ...],
    target: str | None,
    budget: int | None,
    as_json: bool,
) -> None:
    """List or correct what a handoff would say, item by item.

    ITEM is an id from the list, or the start of one. A correction also holds for every session that continues this one.
    Without SESSION, the items are of the session that you last typed in, in this checkout.
    """
    app = open_app()
    reference = resolve_session(app, session, space, everywhere)
    working_state = app.state(reference, target=target, budget=budget)
    if not (pin or edit or add or strike or restore):
        print_result(working_state, _describe_state(working_state, show_all=show_all), as_json=as_json)
        return

    # With --json, standard output is kept for the one JSON value.
    def amend(item: str, action: "AmendmentAction", text: str = "") -> None:
        amended = app.amend(reference, item, action, text)
        click.echo(f"{_PAST_TENSE[action]} “{one_line(amended.text, TITLE_BYTES)}”.", err=as_json)

    for item in restore:
        amend(item, "restore")
    for item in pin:
        amend(item, "pin")
    for item in strike:
        amend(item, "strike")
    for item, text in edit:
        amend(item, "edit", text)
    for section, text in add:
        added = app.add_item(reference, section.strip().lower(), text)
        click.echo(f"Added “{one_line(added.text, TITLE_BYTES)}” as {added.id}.", err=as_json)
    app.commit()
    if as_json:
        print_result(app.state(reference, target=target, budget=budget), [], as_json=True)


def _describe_state(working_state: "WorkingState", *, show_all: bool) -> Iterator[str]:
    from pantheon_desktop.handoff.state.items import HEADINGS  # Late, so that `--help` starts at once.

    title = one_line(working_state.session.title, TITLE_BYTES)
    yield click.style(f"{title} ({' → '.join(working_state.lineage)})", bold=True)

    listed = [item for item in working_state.items if item.shown or show_all]
    for section, items in itertools.groupby(listed, lambda item: item.section):
        yield from _describe_section(HEADINGS[section], list(items))
    if working_state.struck:
        yield from _describe_section("Struck", working_state.struck)

    left_out = len(working_state.items) - len(listed)
    if left_out:
        yield ""
        yield f"The handoff leaves out {counted(left_out, 'more item')}. Add --all to list them."


def _describe_section(heading: str, items: "list[ItemView]") -> Iterator[str]:
    yield ""
    yield click.style(heading, bold=True)
    for item in items:
        citation = click.style(f"  {item.citation}", dim=True) if item.citation else ""
        yield f"  {click.style(item.id, fg='cyan')}  {_item_text(item)}{citation}"
        for quote in item.beside:
            yield _QUOTE_INDENT + one_line(f"{quote.label}: {quote.text}", TEXT_BYTES)


def _item_text(item: "ItemView") -> str:
    """Return an item's text after its labels, as in "Pinned: User: Never use tabs"."""
    parts = []
    if item.pinned:
        parts.append("Pinned")
    if item.unconfirmed:
        parts.append("Unconfirmed")
    if item.label:
        parts.append(item.label)
    parts.append(item.excerpt or item.text)
    return one_line(": ".join(parts), TEXT_BYTES).removesuffix(":")


COMMANDS = [state]
