"""What a log gets while one long build is running."""

import time

from ptxwatch.cli import progress as terminal


def test_a_log_names_the_builds_and_the_time_left_though_none_ends(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0.01)
    said = ""
    with terminal.TerminalProgress() as progress:
        progress.downloading("12.9", 76_000_000, 76_000_000)
        progress.working(["a (12.9, sm_80)", "b\x1b (12.9, sm_80)", "c (12.9, sm_80)"], 250)
        progress.building(3, 1200)
        for _ in range(3000):
            if "\n" in (said := said + capsys.readouterr().err):
                break
            time.sleep(0.01)
    names = "a (12.9, sm_80), b\N{REPLACEMENT CHARACTER} (12.9, sm_80) and 1 more"
    assert said.splitlines()[0] == f"  3 of 1,200 builds, about 4 minutes left: {names}"
