"""The commands that store, find and change memories."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from pantheon_desktop.cli.options import (
    everywhere_option,
    json_option,
    open_app,
    progress_lines_option,
    resolve_space,
    space_option,
)
from pantheon_desktop.cli.output import TEXT_BYTES, local_time, print_lines, print_result, reach_lines
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.consolidation import ConsolidationResult
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion
    from pantheon_desktop.knowledge.memory.views import Dashboard, MemoryDetail, MemoryView

_MAX_LIST_LIMIT = 10**9
_MAX_SEARCH_LIMIT = 40
_BYLINE_BYTES = 200
_BYLINE_INDENT = " " * 12
"""It puts a byline under the text of its memory, past the memory's id."""

_id_argument = click.argument("memory_id", metavar="ID")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def memory(context: click.Context, as_json: bool) -> None:
    """Store and find what you and your agents should remember.

    With no command, list the memories. An ID is a memory's id from a listing, or its first four or more characters.
    """
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@memory.command("list")
@space_option
@everywhere_option
@click.option("--tier", type=click.Choice(get_args(Tier)), help="List only short-term, mid-term or long-term memories.")
@click.option("--past", is_flag=True, help="List the memories that were merged, superseded or pruned instead.")
@click.option("--about", metavar="TARGET", help="List the memories that link to this file, session or memory instead.")
@click.option(
    "--limit",
    type=click.IntRange(1, _MAX_LIST_LIMIT),
    default=50,
    show_default=True,
    metavar="N",
    help="List at most N memories.",
)
@json_option
def list_(
    space: str | None, everywhere: bool, tier: Tier | None, past: bool, about: str | None, limit: int, as_json: bool
) -> None:
    """List memories, newest first."""
    app = open_app()
    space = resolve_space(app, space, everywhere)
    memories = app.memory.about(about, space) if about else app.memory.all(space, tier=tier, past=past, limit=limit)
    note = app.memory.outage_note()
    print_result({"memories": memories, "note": note}, _describe_memories(memories, note), as_json=as_json)


@memory.command()
@click.argument("text")
@click.option(
    "--space",
    metavar="NAME",
    help="Store the memory in this space. The default is the current folder's space, or --user outside a project.",
)
@click.option("--user", "for_every_space", is_flag=True, help="Store the memory as your own. It holds in every space.")
@click.option("--durable", is_flag=True, help="Keep the memory for good, and put it in handoffs.")
@click.option("--source", metavar="CITATION", help="Cite the turn that the memory comes from, as SESSION#TURN.")
@click.option("--replaces", metavar="ID", help="Supersede this earlier memory.")
@click.option(
    "--link", "links", multiple=True, metavar="TARGET", help="Link to a file, a session or another memory. Repeatable."
)
@json_option
def add(
    text: str,
    space: str | None,
    for_every_space: bool,
    durable: bool,
    source: str | None,
    replaces: str | None,
    links: tuple[str, ...],
    as_json: bool,
) -> None:
    """Store TEXT as a memory."""
    if space and for_every_space:
        raise click.UsageError("Give a space or --user, not both.")
    app = open_app()
    stored = app.memory.add(
        text,
        space,
        durable=True if durable else None,  # False would mark the memory as a passing note.
        source=source,
        links=links,
        replaces=replaces,
        folder="" if space or for_every_space else str(Path.cwd()),
    )
    app.commit()
    print_result(stored, [printable(f"Stored {stored.id}: {stored.standing}.")], as_json=as_json)


@memory.command()
@click.argument("query")
@space_option
@everywhere_option
@click.option("--all-tiers", is_flag=True, help="Search every tier, even after one has given a good match.")
@click.option(
    "--limit",
    type=click.IntRange(1, _MAX_SEARCH_LIMIT),
    default=8,
    show_default=True,
    metavar="N",
    help="List at most N memories.",
)
@json_option
def search(query: str, space: str | None, everywhere: bool, all_tiers: bool, limit: int, as_json: bool) -> None:
    """Find the memories that match QUERY.

    Short-term, mid-term and long-term memory are searched in that order, up to the first tier that has a good match.
    """
    app = open_app()
    result = app.memory.search(query, resolve_space(app, space, everywhere), limit=limit, all_tiers=all_tiers)
    print_result(result, _describe_memories(result.memories, result.note), as_json=as_json)


@memory.command()
@_id_argument
@json_option
def show(memory_id: str, as_json: bool) -> None:
    """Show a memory in full.

    That includes its source, its links, its earlier versions, and the score that decides its tier.
    """
    detail = open_app().memory.get(memory_id)
    print_result(detail, (printable(line) for line in _describe_detail(detail)), as_json=as_json)


@memory.command()
@_id_argument
@click.argument("text", required=False)
@click.option(
    "--durable/--not-durable", default=None, help="Keep the memory for good and in handoffs, or stop doing so."
)
@click.option(
    "--link",
    "links",
    multiple=True,
    metavar="TARGET",
    help="Replace the memory's links with this file, session or memory. Repeatable.",
)
@json_option
def edit(memory_id: str, text: str | None, durable: bool | None, links: tuple[str, ...], as_json: bool) -> None:
    """Change a memory's text, links or durability.

    The earlier version is kept. Editing also brings back a memory that was merged, superseded or pruned.
    """
    app = open_app()
    changed = app.memory.update(memory_id, text, durable=durable, links=links or None)
    app.commit()
    print_result(changed, [printable(f"Changed {changed.id}: {changed.standing}.")], as_json=as_json)


@memory.command()
@_id_argument
def delete(memory_id: str) -> None:
    """Delete a memory for good.

    The memory and its earlier versions are removed from this machine, from git's history, and from every vault.
    """
    app = open_app()
    app.memory.delete(memory_id)
    print_lines(["Deleted.", *reach_lines(app.finish_deleting())])


@memory.command()
@click.option("--accept", multiple=True, metavar="ID", help="Store this suggestion as a durable memory. Repeatable.")
@click.option("--decline", multiple=True, metavar="ID", help="Never make this suggestion again. Repeatable.")
@space_option
@everywhere_option
@json_option
def offers(
    accept: tuple[str, ...], decline: tuple[str, ...], space: str | None, everywhere: bool, as_json: bool
) -> None:
    """List, accept or decline suggested memories.

    Pantheon suggests the decisions and rules that still held after a handoff.
    """
    app = open_app()
    space = resolve_space(app, space, everywhere)
    for suggestion_id in (*accept, *decline):
        app.memory.answer_offer(suggestion_id, space, accept=suggestion_id in accept)
        app.commit()
    suggestions = app.memory.offers(space)
    print_result(suggestions, _describe_suggestions(suggestions), as_json=as_json)


@memory.command()
@json_option
def stats(as_json: bool) -> None:
    """Show memory's figures.

    These are each tier's size and share of reads, how long reads take, and how consolidation is keeping up.
    """
    dashboard = open_app().memory.dashboard()
    print_result(dashboard, _describe_dashboard(dashboard), as_json=as_json)


@memory.command()
@click.option("--rebuild", is_flag=True, help="Also compute every memory's vector again, from the vault.")
@click.option(
    "--clear-dead-letters",
    is_flag=True,
    help="Forget the jobs that failed, and retry what the embedding model refused.",
)
@json_option
@progress_lines_option
def consolidate(rebuild: bool, clear_dead_letters: bool, as_json: bool, progress_lines: bool) -> None:
    """Tidy memory up now.

    This merges duplicates, supersedes outdated memories, shortens long ones, prunes unused ones and embeds new ones.
    The running app and `pantheon scan` do it by themselves.
    """
    app = open_app()
    if clear_dead_letters:
        app.memory.clear_dead_letters()
    with progress_line("Consolidating", as_lines=progress_lines) as progress:
        result = app.memory.consolidate(progress, rebuild=rebuild)
    app.commit()
    print_result(result, [_summarise_consolidation(result)], as_json=as_json)


def _describe_memories(memories: "list[MemoryView]", note: str) -> Iterator[str]:
    if not memories:
        yield "No memories found."
    for view in memories:
        yield f"{click.style(view.id, bold=True)}  {one_line(view.gist, TEXT_BYTES)}"
        yield click.style(_BYLINE_INDENT + one_line(view.byline, _BYLINE_BYTES), dim=True)
    if note:
        yield note


def _describe_detail(detail: "MemoryDetail") -> Iterator[str]:
    yield detail.memory.text
    yield ""
    yield f"{detail.memory.id}  {detail.memory.byline}"
    yield f"Score {detail.routing}"
    for link in detail.links:
        yield f"{link.relation.capitalize()}: {link.target}  {link.text}".rstrip()
    for version in reversed(detail.history):
        yield f"Before, by {version.author} at {local_time(version.time)}: {one_line(version.text, TEXT_BYTES)}"


def _describe_suggestions(suggestions: "list[Suggestion]") -> Iterator[str]:
    for suggestion in suggestions:
        yield f"{suggestion.id}  {suggestion.kind:<8}  {one_line(suggestion.text, TEXT_BYTES)}  [{suggestion.source}]"
    yield "Answer with --accept ID or --decline ID." if suggestions else "There are no suggested memories."


def _describe_dashboard(dashboard: "Dashboard") -> Iterator[str]:
    for tier, count in dashboard.sizes.items():
        label = f"{tier.capitalize()}-term"
        line = f"{label:<11} {count:>9,}"
        yield f"{line}  answered {dashboard.hit_rates[tier]:.0%} of reads" if dashboard.reads else line
    if dashboard.read_ms is None:
        yield "No reads yet"
    else:
        reads = counted(dashboard.reads, "read")
        yield f"{reads}: median {dashboard.read_ms:.1f} ms, p95 {dashboard.read_p95_ms:.1f} ms"

    yield f"{counted(dashboard.queue_depth, 'job')} queued, {counted(dashboard.dead_letters, 'failed job')}"
    for role, failure in dashboard.servers.items():
        yield f"team.{role}: {failure or 'the server answers'}"
    if dashboard.seconds_to_consolidate is not None:
        yield f"From a write to its consolidation: median {dashboard.seconds_to_consolidate:.1f} s"


def _summarise_consolidation(result: "ConsolidationResult") -> str:
    """Return a sentence such as "Merged 2, embedded 5."."""
    counts = asdict(result)
    del counts["jobs"]
    changes = [f"{change} {count:,}" for change, count in counts.items() if count]
    if not changes:
        return "Nothing needed doing."
    return f"{', '.join(changes).capitalize()}."


COMMANDS = [memory]
