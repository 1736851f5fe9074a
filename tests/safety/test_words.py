"""Prescriptions, statuses and reasons: what people write, and what they read."""

from dataclasses import replace
from math import nan

import pytest

from safety.decision import Limit, Reason, ReasonCode
from safety.errors import InputError
from safety.prescription import Prescription
from safety.status import judge
from tests.safety.support import USUAL


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        *(("target_low", value, "85 to 96") for value in (84, 97, 0.88, nan, None, "88", True)),
        *(("target_high", value, "90 to 98 (at least 2 over target_low)") for value in (89, 99)),
        *(("min_flow", value, "0.1 to 15 (oxygen is never off)") for value in (0, 16)),
        *(("max_flow", value, "0.5 to 15 (no less than min_flow)") for value in (0.4, 16)),
        *(("prescribed_flow", value, "0.5 to 5 (min_flow to max_flow)") for value in (0.4, 6)),
        *(("spo2_offset", value, "-5 to 5") for value in (-6, 6)),
        *(("resting_max_flow", value, "2 to 5 (prescribed_flow to max_flow)") for value in (1, 6)),
    ],
)
def test_an_unsafe_prescription_is_refused_with_its_cause(name, value, allowed):
    with pytest.raises(InputError) as refusal:
        replace(USUAL, **{name: value})
    assert str(refusal.value) == f"{name} must be a number from {allowed}, not {value!r}"


def test_a_patient_is_a_retainer_unless_stated():
    assert Prescription(85, 87, 0.1, 0.1, 0.1).co2_retainer
    assert not Prescription(96, 98, 15, 15, 15, co2_retainer=False).co2_retainer
    with pytest.raises(InputError, match="co2_retainer must be true or false, not 'no'"):
        replace(USUAL, co2_retainer="no")


@pytest.mark.parametrize(
    ("spo2", "pulse", "words"),
    [
        (None, 30, "None"),
        (88, None, "normal"),
        (99, 50, "normal"),
        (90, 110, "normal"),
        (86.5, 80, "mild hypoxia"),
        (85, 80, "moderate hypoxia"),
        (84, 80, "severe hypoxia"),
        (90, 40, "mild bradycardia"),
        (87, 30, "moderate bradycardia"),
        (90, 29, "severe bradycardia"),
        (90, 140, "mild tachycardia"),
        (90, 170, "moderate tachycardia"),
        (86, 171, "severe tachycardia"),
        (84, 171, "severe hypoxia"),
    ],
)
def test_the_status_is_the_gravest_finding(spo2, pulse, words):
    assert str(judge(spo2, pulse, USUAL)) == words


def test_a_reason_prints_as_a_sentence_with_its_numbers():
    assert str(Reason(ReasonCode.UNDER_BAND, 86, 3.04, Limit.NO_FALL)) == (
        "Your oxygen level is under target (SpO2 86 %). "
        "The flow is set to 3.0 L/min and will not fall while you are under target."
    )
    assert (
        str(Reason(ReasonCode.SIGNAL_LOST, None, 2))
        == "There is no usable reading. The flow is set to 2.0 L/min."
    )


def test_every_reason_and_limit_has_words_of_its_own():
    sentences = {str(Reason(code, 90, 2, limit)) for code in ReasonCode for limit in (None, *Limit)}
    assert len(sentences) == len(ReasonCode) * (len(Limit) + 1)
