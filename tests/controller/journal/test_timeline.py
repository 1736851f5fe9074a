from controller.journal.timeline import Span, date
from tests.controller.journal.support import NEW_YEAR_UNIX_S as NOON
from tests.controller.journal.support import PRESCRIPTION


def dated(*rows):
    """Each row is the run, monotonic time, wall time and whether the clock was set, for 100 s."""
    spans = [
        Span(100 * index, run, 1000 * time_s, unix_s, is_set, PRESCRIPTION, 100)
        for index, (run, time_s, unix_s, is_set) in enumerate(rows)
    ]
    return [(span.unix_s - NOON, span.clock_set) for span in date(spans)]


def test_a_clock_set_after_boot_dates_what_came_before():
    assert dated((0, 20, 5, False), (0, 130, NOON, True)) == [(-110, True), (0, True)]


def test_a_clock_put_back_leaves_no_overlap():
    assert dated((0, 0, NOON + 3600, True), (0, 100, NOON, True)) == [(-100, True), (0, True)]


def test_a_boot_that_never_learns_the_time_follows_the_one_before_and_stays_marked():
    rows = (0, 0, NOON, True), (1, 0, NOON - 900, False), (2, 0, 7, False), (3, 0, NOON + 5000, True)
    assert dated(*rows) == [(0, True), (100, False), (200, False), (5000, True)]


def test_a_first_boot_in_1970_is_put_before_the_first_known_time():
    assert dated((0, 0, 7, False), (1, 0, NOON, True)) == [(-100, False), (0, True)]


def test_an_unset_clock_in_the_future_moves_no_known_time():
    assert dated((0, 0, NOON + 10**8, False), (1, 0, NOON, True)) == [(-100, False), (0, True)]
