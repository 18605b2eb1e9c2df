"""What `collect` says before it reaches a cluster."""

import sys

import pytest

from service.cli.main import main


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    assert main(["collect"]) == 2
    assert 'pip install ".[collect]"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kubeconfig", "missing"], "missing: cannot be used"),
        (["--kubeconfig", "broken"], "broken: cannot be used"),
        (["--kubeconfig", "missing", "--buffer", "64"], "must be at least 1Ki"),
    ],
)
def test_bad_input(processes, tmp_path, arguments, message):
    (tmp_path / "broken").write_text("users: [{token: hunter2")
    status, _, errors = processes.run("collect", *arguments)
    assert status == 2
    assert message in errors
    assert "hunter2" not in errors
