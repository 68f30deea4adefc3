import pytest

from spark_anchor.cli import fit
from spark_anchor.cli.main import COMMANDS, main


def printed_help(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    assert ended.value.code == 0
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("arguments", [[], ["--help"], ["-h"]])
def test_the_program_lists_every_command(capsys, arguments):
    text = printed_help(capsys, *arguments)
    for name, module in COMMANDS.items():
        assert f"{name} {' '.join(module.__doc__.split()[:2])}" in text


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(capsys, command):
    text = printed_help(capsys, command, "--help")
    assert text.startswith(f"usage: spark-anchor {command}") and "%%" not in text


def test_a_per_cent_sign_is_printed_as_it_is(capsys, monkeypatch):
    monkeypatch.setattr(fit, "__doc__", "Keeps 95% of %s.")
    monkeypatch.setattr(fit, "add_arguments", lambda parser: parser.add_switch("--x", "5% more"))
    assert "Keeps 95% of %s." in printed_help(capsys, "--help")
    assert "5% more" in printed_help(capsys, "fit", "--help")
