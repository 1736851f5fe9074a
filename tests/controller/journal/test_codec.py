from math import inf, nan

from hypothesis import given
from hypothesis import strategies as st

from controller.journal.codec import SCALES, rounded
from safety.reading import Flag, Reading

anything = st.none() | st.floats() | st.floats(0, 120) | st.integers() | st.just("90")


@given(st.floats(0, 1e9), st.fixed_dictionaries(dict.fromkeys(SCALES, anything)))
def test_a_rounded_reading_is_stored_without_further_loss(time, fields):
    once = rounded(Reading(time, **fields))
    assert rounded(once) == once


def test_every_field_of_a_reading_is_stored():
    assert {"time", *SCALES, "flags", "valve_ok"} == set(Reading._fields)
    reading = Reading(12.345, 90.5, 84, Flag.ARTEFACT, 0.3, 0.123, 0.95, 714, 32, 18.5, 2.25, 93.4, False)
    assert rounded(reading) == reading


def test_nonsense_stays_nonsense():
    reading = rounded(Reading(0, nan, 65535, age_s=inf))
    assert reading.spo2 is None
    assert reading.pulse > 1000
    assert reading.age_s > 1000
