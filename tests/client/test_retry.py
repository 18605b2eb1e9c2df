from itertools import islice

import pytest

from service.client.api import ServiceUnavailableError
from service.client.retry import backoff_pauses, with_retries


@pytest.fixture
def pauses_before_giving_up(monkeypatch):
    """Runs a call that always fails, on a clock that only its attempts and its pauses advance."""

    def run(retry_after=0, attempt_seconds=0, retry_if=lambda _: True, **limits):
        pauses, attempts = [], []
        monkeypatch.setattr("time.monotonic", lambda: sum(pauses) + sum(attempts))

        def fail():
            attempts.append(attempt_seconds)
            raise ServiceUnavailableError("down", retry_after)

        with pytest.raises(ServiceUnavailableError):
            with_retries(fail, retry_if=retry_if, sleep=pauses.append, **limits)
        return pauses

    return run


def test_pauses_double_up_to_fifteen_seconds(pauses_before_giving_up):
    for pause, most in zip(pauses_before_giving_up(attempts=8), [0.5, 1, 2, 4, 8, 15, 15], strict=True):
        assert most / 2 <= pause <= most
    assert 7.5 <= pauses_before_giving_up(attempts=1100)[-1] <= 15  # 2 ** 1024 is no float


def test_pauses_can_have_another_limit():
    for pause, most in zip(islice(backoff_pauses(40), 9), [0.5, 1, 2, 4, 8, 16, 32, 40, 40], strict=True):
        assert most / 2 <= pause <= most


def test_other_errors_are_raised_at_once(pauses_before_giving_up):
    assert pauses_before_giving_up(retry_if=lambda _: False) == []


def test_the_last_attempt_is_made_at_the_deadline(pauses_before_giving_up):
    assert sum(pauses_before_giving_up(seconds=10)) == pytest.approx(10)
    assert pauses_before_giving_up(seconds=0) == []


def test_the_deadline_counts_from_the_first_failure(pauses_before_giving_up):
    assert len(pauses_before_giving_up(attempt_seconds=180, seconds=10)) == 1


def test_retry_after_is_honoured_within_the_deadline_or_else_up_to_a_minute(pauses_before_giving_up):
    assert pauses_before_giving_up(retry_after=100, seconds=120) == [100]
    assert pauses_before_giving_up(retry_after=100, seconds=10) == []
    assert pauses_before_giving_up(retry_after=100, attempts=3) == [60, 60]
