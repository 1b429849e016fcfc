import signal

import pytest

from mturk_pipeline.cli.signals import ask, interruption


def test_ctrl_c_ends_a_question_at_once_and_afterwards_only_sets_the_event(monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    with interruption() as interrupt:
        with pytest.raises(KeyboardInterrupt):
            ask("Spend it?")
        signal.raise_signal(signal.SIGINT)
        interrupt.wait()
