import logging
from types import SimpleNamespace

import pytest

from overread.core import progress
from overread.core.progress import ProgressBar, count, held_notices, logged_task, notice, say


@pytest.fixture
def clock(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "overread")
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    return clock


def test_the_time_left_leaves_out_what_was_cached_and_ten_hours_take_few_lines(clock, caplog):
    bar = ProgressBar("run", "score m", 72_000)
    bar.advance(36_000)
    for clock.now in range(1, 36_001):
        bar.advance()
    assert caplog.messages[0] == "score m: 36,010 of 72,000 (50%), about 10.0 h left."
    assert 120 < len(caplog.messages) < 170


def test_a_quick_task_logs_its_counts_and_no_progress(clock, caplog):
    with logged_task("Reading"):
        bar = ProgressBar("run", "ingest", 3)
        for clock.now in (1, 2, 3):
            bar.advance()
            count({"read": 500, "rejected": 0})
    assert caplog.messages == ["Reading.", "Done in 3 s; read: 1,500, rejected: 0."]


def test_long_text_is_wrapped_and_a_path_stays_whole(clock, caplog):
    say(text := "a cause " * 40 + "/a-long/path" * 12)
    assert max(map(len, caplog.messages[:-1])) <= 100
    assert " ".join(caplog.messages).split() == text.split()


def test_held_notices_are_logged_only_if_no_summary_will_follow(caplog):
    with held_notices() as notices:
        notice("run", "first")
    with pytest.raises(KeyError), held_notices():
        notice("run", "second")
        raise KeyError
    assert (notices, caplog.messages) == (["first"], ["second"])
