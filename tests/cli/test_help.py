"""Every command can be found and describes itself, because the command reference is generated from the help."""

import importlib
import pkgutil

import click
from support import run

from pantheon_desktop import cli
from pantheon_desktop.cli.group import pantheon


def commands_under(group, path="pantheon"):
    """Yield a group and every command below it, each with the words that run it."""
    yield path, group
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield from commands_under(group.get_command(context, name), f"{path} {name}")


def test_the_group_lists_every_modules_commands():
    modules = [module.name for module in pkgutil.iter_modules(cli.__path__) if module.name.endswith("_commands")]
    defined = []
    for module in modules:
        defined += [command.name for command in importlib.import_module(f"{cli.__name__}.{module}").COMMANDS]
    assert sorted(defined) == pantheon.list_commands(click.Context(pantheon))


def test_every_command_and_option_has_help_in_whole_sentences():
    texts = {}
    for path, command in commands_under(pantheon):
        texts[path] = command.help
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                texts[f"{path} {parameter.opts[0]}"] = parameter.help
    assert len(texts) > 200
    assert [
        name for name, text in texts.items() if not (text and text[0].isupper() and text.strip().endswith("."))
    ] == []


def test_no_summary_is_cut_short_in_the_list_of_commands():
    assert "..." not in run("--help").stdout.partition("Commands:")[2]


def test_a_mistyped_command_gets_the_usual_error():
    result = run("sesions")
    assert result.returncode == 2
    assert "No such command 'sesions'" in result.stderr
