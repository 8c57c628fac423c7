"""`pantheon memory`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, scope_of, space_option
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.vault_commands import reach_lines
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion
    from pantheon_desktop.knowledge.memory.views import Dashboard, MemoryDetail, MemoryView

_link_option = click.option(
    "--link", "links", multiple=True, metavar="TARGET", help="A file, a session or another memory. Repeatable."
)
_id_argument = click.argument("name", metavar="ID")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def memory(context: click.Context, as_json: bool) -> None:
    """Store and find what you and your agents should remember."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@memory.command("list")
@space_option
@everywhere_option
@click.option("--tier", type=click.Choice(get_args(Tier)))
@click.option("--past", is_flag=True, help="Instead, those that were merged, superseded or pruned.")
@click.option("--about", metavar="TARGET", help="Instead, those that link to a file, a session or a memory.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@json_option
def list_(
    space: str | None, everywhere: bool, tier: Tier | None, past: bool, about: str | None, limit: int, as_json: bool
) -> None:
    """List memories, newest first."""
    app = open_app()
    scope = scope_of(app, space, everywhere)
    found = app.memory.about(about, scope) if about else app.memory.all(scope, tier=tier, past=past, limit=limit)
    missing = app.memory.what_is_missing()
    output.emit({"memories": found, "note": missing}, as_json, lambda _: [*_listed(found), *filter(None, [missing])])


@memory.command()
@click.argument("text")
@click.option("--space", metavar="NAME", help="The default is this folder's, if any, or else your own memory.")
@click.option("--user", "is_the_users", is_flag=True, help="It is about you, and holds in every space.")
@click.option("--durable", is_flag=True, help="Keep it for good, and put it in handoffs.")
@click.option("--source", metavar="CITATION", help="The turn that it comes from.")
@click.option("--replaces", metavar="ID", help="The memory that it makes outdated.")
@_link_option
@json_option
def add(
    text: str,
    space: str | None,
    is_the_users: bool,
    durable: bool,
    source: str | None,
    replaces: str | None,
    links: tuple[str, ...],
    as_json: bool,
) -> None:
    """Remember TEXT."""
    if space and is_the_users:
        raise click.UsageError("Give a space or --user, not both.")
    app, folder = open_app(), "" if space or is_the_users else str(Path.cwd())
    kept = app.memory.add(
        text, space, durable=durable or None, source=source, links=links, replaces=replaces, folder=folder
    )
    app.commit()
    output.emit(kept, as_json, lambda _: [printable(f"Stored {kept.id}: {kept.standing}.")])


@memory.command()
@click.argument("query")
@space_option
@everywhere_option
@click.option("--all-tiers", is_flag=True, help="Do not stop at the first tier that has a sufficient match.")
@click.option("--limit", type=click.IntRange(1, 40), default=8, show_default=True)
@json_option
def search(query: str, space: str | None, everywhere: bool, all_tiers: bool, limit: int, as_json: bool) -> None:
    """Find memories, tier by tier."""
    app = open_app()
    found = app.memory.search(query, scope_of(app, space, everywhere), limit=limit, all_tiers=all_tiers)
    output.emit(found, as_json, lambda _: [*_listed(found.memories), *filter(None, [found.note])])


@memory.command()
@_id_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a memory with its source, its links, its history, and why it is in its tier."""
    output.emit(open_app().memory.get(name), as_json, lambda detail: map(printable, _detail(detail)))


@memory.command()
@_id_argument
@click.argument("text", required=False)
@click.option("--durable/--not-durable", default=None)
@_link_option
@json_option
def edit(name: str, text: str | None, durable: bool | None, links: tuple[str, ...], as_json: bool) -> None:
    """Change a memory, or bring back one that was merged, superseded or pruned."""
    app = open_app()
    kept = app.memory.update(name, text, durable=durable, links=links or None)
    app.commit()
    output.emit(kept, as_json, lambda _: [printable(f"Changed {kept.id}: {kept.standing}.")])


@memory.command()
@_id_argument
def delete(name: str) -> None:
    """Delete a memory with its versions: here, in history, and in every vault that held it."""
    app = open_app()
    app.memory.delete(name)
    click.echo("\n".join(["Deleted.", *reach_lines(app.finish_deleting())]))


@memory.command()
@click.option("--accept", multiple=True, metavar="ID", help="Make it a durable memory. Repeatable.")
@click.option("--decline", multiple=True, metavar="ID", help="Never offer it again. Repeatable.")
@space_option
@everywhere_option
@json_option
def offers(accept: Sequence[str], decline: Sequence[str], space: str | None, everywhere: bool, as_json: bool) -> None:
    """List the decisions and rules that have outlasted a handoff."""
    app = open_app()
    scope = scope_of(app, space, everywhere)
    for name in (*accept, *decline):
        app.memory.answer_offer(name, scope, accept=name in accept)
        app.commit()
    output.emit(app.memory.offers(scope), as_json, _offers)


@memory.command()
@json_option
def stats(as_json: bool) -> None:
    """Show each tier's size and hit rate, and how reads and consolidation are doing."""
    output.emit(open_app().memory.dashboard(), as_json, _dashboard)


@memory.command()
@click.option("--rebuild", is_flag=True, help="Also make every vector anew, from the vault.")
@click.option("--clear-dead-letters", is_flag=True, help="Stop counting the jobs that failed.")
@json_option
@click.option("--progress-lines", is_flag=True, hidden=True)
def consolidate(rebuild: bool, clear_dead_letters: bool, as_json: bool, progress_lines: bool) -> None:
    """Merge, supersede, compress, prune and embed now. The app and `scan` do this by themselves."""
    app = open_app()
    if clear_dead_letters:
        app.memory.clear_dead_letters()
    with progress_line("Consolidating", as_lines=progress_lines) as progress:
        done = app.memory.consolidate(progress, rebuild=rebuild)
    app.commit()
    deeds = ", ".join(f"{deed} {count:,}" for deed, count in asdict(done).items() if count and deed != "jobs")
    output.emit(done, as_json, lambda _: [f"{deeds.capitalize() or 'Nothing needed doing'}."])


def _listed(memories: "list[MemoryView]") -> Iterator[str]:
    for view in memories:
        yield f"{click.style(view.id, bold=True)}  {one_line(view.gist, 400)}"
        yield click.style(f"            {one_line(view.byline, 200)}", dim=True)
    if not memories:
        yield "No memories found."


def _detail(detail: "MemoryDetail") -> Iterator[str]:
    yield from (detail.memory.text, "", f"{detail.memory.id}  {detail.memory.byline}", f"Score {detail.routing}")
    yield from (f"{link.relation.capitalize()}: {link.target}  {link.text}".rstrip() for link in detail.links)
    for old in reversed(detail.history):
        yield f"Before, by {old.author} at {output.local_time(old.time)}: {one_line(old.text, 400)}"


def _offers(found: "list[Suggestion]") -> Iterator[str]:
    yield from (f"{offer.id}  {offer.kind:<8}  {one_line(offer.text, 400)}  [{offer.source}]" for offer in found)
    yield "Answer with --accept ID or --decline ID." if found else "Nothing is on offer."


def _dashboard(board: "Dashboard") -> Iterator[str]:
    for tier, count in board.sizes.items():
        yield f"{f'{tier.capitalize()}-term':<11} {count:>9,}  answered {board.hit_rates[tier]:.0%} of reads"
    if board.read_ms is not None:
        yield f"{counted(board.reads, 'read')}: median {board.read_ms:.1f} ms, p95 {board.read_p95_ms:.1f} ms"
    yield f"{counted(board.queue_depth, 'job')} queued, {counted(board.dead_letters, 'dead letter')}"
    yield from (f"team.{role}: {cause or 'answers'}" for role, cause in board.servers.items())
    if board.seconds_to_consolidate is not None:
        yield f"Consolidated a median of {board.seconds_to_consolidate:.1f} s after the write"
