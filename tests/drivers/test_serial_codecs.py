"""The examples are the makers' and other drivers' bytes, so an emulator's mistake cannot hide one here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.codecs import gasboard, nonin, unchecked
from drivers.codecs.alicat import OTHER_UNIT, Dialect
from drivers.serial_oximeter import PROTOCOLS
from safety.reading import Flag, Reading
from sim.emulators.gasboard import GasboardEmulator
from sim.emulators.oximeters import OXIMETERS

hexes = bytes.fromhex
protocols = st.sampled_from(list(PROTOCOLS))
F2_START, F2_IDLE = "01 81 00 00 82  01 80 00 3D BE  01 80 00 61 E2 ", "01 80 00 00 81 "
F7_START, F7_IDLE = "81 00 00 00 81  80 00 00 3D BD  82 80 10 5E 70 ", "80 00 00 00 80 "


def stream(protocol, spo2=91, pulse=130, flags=Flag.NONE, seconds=1):
    emulator = OXIMETERS[protocol]()
    emulator.receive(unchecked.CONTEC9_START)
    ramp = np.linspace(0.1, 0.9, emulator.rate_hz * seconds).reshape(seconds, -1)
    return b"".join(emulator.emit(Reading(0, spo2, pulse, flags), second) for second in ramp)


def decode_all(protocol, pieces):
    rest, results = b"", []
    for piece in pieces:
        results.append(PROTOCOLS[protocol].decode(rest + piece))
        rest = results[-1].rest
    return [each.vitals for each in results if each.vitals], np.concatenate([each.pleth for each in results])


def test_nonin_format_2_example():
    assert nonin.decode(2, hexes(F2_START + F2_IDLE * 22)).vitals == (97, 61, Flag.NONE)


def test_nonin_format_2_sensor_alarm_example():
    decoded = nonin.decode(2, hexes(F2_START + "01 98 63 00 FC" + F2_IDLE * 21))
    assert decoded.vitals == (None, None, Flag.PROBE_OFF | Flag.SEARCHING)
    assert decoded.pleth[3] == 99 / 255


def test_nonin_format_7_example():
    decoded = nonin.decode(7, hexes(F7_START + F7_IDLE * 22))
    assert decoded.vitals == (94, 61, Flag.NONE)
    assert decoded.pleth[2] == 32784 / 65535


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("01 81 00 01 83  01 80 00 02 83  01 80 00 5D DE", (93, 130, Flag.NONE)),  # 128 to the high byte
        ("01 81 00 03 85  01 80 00 7F 00  01 80 00 7F 00", (None, None, Flag.NONE)),
        (F2_START + "01 A0 00 00 A1", (97, 61, Flag.ARTEFACT)),
        (F2_START + "01 84 00 00 85", (97, 61, Flag.LOW_PERFUSION)),
        (F2_START + "01 86 00 00 87", (97, 61, Flag.NONE)),  # marginal perfusion
        (F2_START + "01 C0 00 00 C1", (None, None, Flag.PROBE_OFF)),
        (F2_START + F2_IDLE * 4 + "01 80 00 01 82", (97, 61, Flag.LOW_BATTERY)),
        (F2_START + F2_IDLE * 5 + "01 80 00 63 E4", (97, 61, Flag.NONE)),  # the display's SpO2 is not used
        (F2_START + "01 80 00 F0 71", (97, 61, Flag.NONE)),  # a reserved value over 127
    ],
)
def test_nonin_values_and_flags(start, expected):
    assert nonin.decode(2, hexes(start + F2_IDLE * 25)[:125]).vitals == expected


def test_nonin_trusts_only_a_whole_packet():
    assert nonin.decode(2, hexes(F2_START + F2_IDLE * 21) * 3).vitals is None


def test_commands():
    assert nonin.select_format(7) == hexes("02 70 04 02 07 21 9E 03  02 70 02 02 07 03")
    assert hexes("7D 81 A1 80 80 80 80 80 80") == unchecked.CONTEC9_START
    assert hexes("7D 81 AF 80 80 80 80 80 80") == unchecked.CONTEC9_KEEP_ALIVE


@pytest.mark.parametrize(
    ("protocol", "frame", "expected", "pleth"),
    [
        ("contec5", "C5 33 46 02 5D", (93, 130, Flag.NONE), 51 / 127),
        ("contec5", "E5 33 46 02 5D", (93, 130, Flag.NONE), 51 / 127),  # "SpO2 falling"
        ("berrymed", "E5 33 46 02 5D", (None, None, Flag.PROBE_OFF), 0.51),  # the same bit: "unplugged"
        ("contec5", "C5 33 66 02 5D", (None, None, Flag.SEARCHING), 51 / 127),
        ("contec5", "C5 33 46 02 6E", (None, 130, Flag.NONE), 51 / 127),
        ("contec9", "01 E0 85 B3 96 C1 E1 FF FF", (97, 65, Flag.NONE), 51 / 127),
        ("contec9", "01 E8 85 B3 96 82 E1 FF FF", (97, 130, Flag.NONE), 51 / 127),
        ("contec9", "01 E8 85 B3 96 FF FF FF FF", (None, None, Flag.NONE), 51 / 127),
        ("contec9", "01 E1 84 C0 90 80 80 FF FF", (None, None, Flag.PROBE_OFF), 64 / 127),
        ("berrymed", "86 31 07 58 5F", (95, 88, Flag.NONE), 0.49),
        ("berrymed", "90 00 50 7F 7F", (None, None, Flag.PROBE_OFF | Flag.SEARCHING), 0),
    ],
)
def test_examples_without_a_checksum(protocol, frame, expected, pleth):
    decoded = PROTOCOLS[protocol].decode(hexes(frame) * 10)
    assert decoded.vitals == expected
    assert set(decoded.pleth) == {pleth}


@given(protocols, st.integers(1, 100), st.integers(20, 254), st.lists(st.integers(0, 1100), max_size=6))
def test_where_the_bytes_are_split_changes_nothing(protocol, spo2, pulse, cuts):
    data = stream(protocol, spo2, pulse, seconds=2)
    edges = [0, *sorted(cuts), len(data)]
    vitals, pleth = decode_all(protocol, map(data.__getitem__, map(slice, edges, edges[1:])))
    assert set(vitals) == {(spo2, pulse, Flag.NONE)}
    assert pleth.tolist() == decode_all(protocol, [data])[1].tolist()


@given(protocols, st.integers(0, 299), st.integers(0, 9), st.binary(max_size=9))
def test_bytes_lost_added_or_corrupt_never_change_the_values(protocol, from_end, lost, added):
    data = stream(protocol, seconds=2)
    at = len(data) - from_end
    decoded = PROTOCOLS[protocol].decode(data[:at] + added + data[at + lost :])
    assert decoded.vitals == (91, 130, Flag.NONE)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_noise_is_never_a_reading_and_is_not_hoarded(protocol):
    rng = np.random.default_rng(0)
    for noise in (*(rng.bytes(500) for _ in range(200)), b"\0" * 9000, b"\xff" * 9000):
        decoded = PROTOCOLS[protocol].decode(noise)
        assert decoded.vitals is None
        assert len(decoded.rest) < nonin.PACKET_BYTES


@pytest.mark.parametrize("sent", PROTOCOLS)
def test_another_protocol_is_never_a_reading(sent):
    alike = {"contec5", "berrymed"} if sent in ("contec5", "berrymed") else {sent}  # their speeds differ
    assert {name for name, wire in PROTOCOLS.items() if wire.decode(stream(sent)).vitals} == alike


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("flag", [Flag.PROBE_OFF, Flag.SEARCHING])
def test_numbers_shown_without_a_pulse_are_dropped(protocol, flag):
    assert PROTOCOLS[protocol].decode(stream(protocol, flags=flag)).vitals == (None, None, flag)


def test_gasboard_example():
    frame = hexes("16 09 01 03 A2 00 14 00 FA 00 00 2D")
    assert gasboard.decode(frame)[0] == (93.0, 2.0)
    assert gasboard.decode(frame[:7] + frame)[0] == (93.0, 2.0)
    assert GasboardEmulator().emit(93.0, 2.0) == frame * 2


@given(st.integers(0, 11), st.integers(1, 255))
def test_gasboard_split_and_corrupt(at, flip):
    frame = bytearray(GasboardEmulator().emit(87.5, 3.0)[:12])
    nothing, rest = gasboard.decode(bytes(frame[:at]))
    assert nothing is None
    assert gasboard.decode(rest + frame[at:])[0] == (87.5, 3.0)
    frame[at] ^= flip
    assert gasboard.decode(bytes(frame))[0] is None


@pytest.mark.parametrize(
    ("driver", "line", "expected"),
    [
        ("alicat", b"A +014.62 +021.89 +002.00 +002.00 +002.00 O2", (2.0, 2.0, b"O2", [])),
        (
            "alicat",
            b"\nA +014.62 +021.89 +001.10 +001.20 001.30     O2 HLD LCK",
            (1.2, 1.3, b"O2", [b"HLD", b"LCK"]),
        ),
        ("alicat", b"A +014.62 +021.89 +001.10 +001.20 +001.30 +0013.0 Air", (1.2, 1.3, b"Air", [])),
        ("basis2", b"A +24.57 +2.000 +0000013.0 +2.000 +35.10 O2", (2.0, 2.0, b"O2", [])),
        ("basis2", b"A +24.57 -0.010 +0000013.0 +2.500 +35.10 O2 VTM", (-0.01, 2.5, b"O2", [b"VTM"])),
        ("alicat", b"B +014.62 +021.89 +002.00 +002.00 +002.00 O2", None),
        ("alicat", b"A +014.62 +021.89 +002.00 +002.00 O2", None),
        ("alicat", b"A +014.62 +021.89 +002.00 nan +002.00 O2", None),
        ("alicat", b"A ?", None),
        ("alicat", b"?", None),
    ],
)
def test_alicat_replies(driver, line, expected):
    assert Dialect(driver, "A").parse(line) == expected


def test_alicat_commands():
    mc, basis = Dialect("alicat", "A"), Dialect("basis2", "B")
    on_air = mc.parse(b"A +014.62 +021.89 +002.00 +002.00 +002.00 Air HLD")
    assert mc.setpoint(2) == b"AS 2.00\r"
    assert mc.remedies(on_air, 2.0) == [b"AG 11\r", b"AGS 11\r", b"AC\r"]
    assert basis.remedies(on_air, 2.0) == [b"BGS 4\r", b"BC\r"]
    assert mc.power_up(1.5) == [b"ASPUE 1.50\r"]
    assert basis.power_up(1.5) == [b"BLSS s\r", b"BS 1.50\r", b"BLSS u\r"]
    assert OTHER_UNIT.search(b"A 100 12 SCCM")
    assert not OTHER_UNIT.search(b"A 10.00 7 SLPM")


@given(st.integers(0, 44), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_alicat_reply_does_not_confirm_another_setpoint(at, lost, added):
    line = b"A +014.62 +021.89 +001.75 +001.75 +001.75 O2"
    frame = Dialect("alicat", "A").parse(line[:at] + added + line[at + lost :])
    assert frame is None or frame.fault(4.25)
