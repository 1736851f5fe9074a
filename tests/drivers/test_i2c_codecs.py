"""Literal bytes, so that a driver and its emulator cannot share a mistake."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers import max30102, mcp4725, sfm4300
from sim.emulators.i2c import Mcp4725, Sfm4300

hex_ = bytes.fromhex
SCALING = hex_("09 C4 C1 90 00 CC 01 48 F1")


def test_dac_bytes():
    assert mcp4725.encode_output(0x9AB) == hex_("09 AB")
    assert mcp4725.encode_power_up(0x9AB) == hex_("60 9A B0")
    assert mcp4725.decode_state(hex_("C0 9A B0 08 00")) == (True, 0x9AB, 0x800)
    assert mcp4725.decode_state(hex_("42 9A B0 28 00")) == (False, None, None)


@pytest.mark.parametrize("write", ["09 AB", "40 9A B0"])
def test_the_emulated_dac_speaks_the_same_bytes(write):
    dac = Mcp4725(lambda: 0, lambda code: None)
    dac.write(hex_(write))
    assert dac.read(5) == hex_("C0 9A B0 08 00")


@pytest.mark.parametrize("code", [-1, 4096])
def test_a_code_that_would_power_the_dac_down_is_refused(code):
    with pytest.raises(ValueError, match="12-bit"):
        mcp4725.encode_output(code)


def test_meter_bytes():
    assert sfm4300.crc8(hex_("BE EF")) == 0x92
    assert sfm4300.encode_command(sfm4300.STOP) == hex_("3F F9")
    assert sfm4300.encode_command(sfm4300.READ_SCALING, sfm4300.MEASURE_OXYGEN) == hex_("36 61 36 03 3A")
    scaling = sfm4300.Scaling(*sfm4300.decode_words(SCALING))
    assert scaling == (2500, -28672, 0x0148)
    assert scaling.flow_lpm(*sfm4300.decode_words(hex_("A3 88 90"))) == 2.0


def test_the_emulated_meter_speaks_the_same_bytes():
    meter = Sfm4300(iter(range(100)).__next__, lambda: 2.0)
    meter.write(hex_("36 61 36 03 3A"))
    assert meter.read(9) == SCALING
    meter.write(hex_("36 03"))
    assert meter.read(3) == hex_("A3 88 90")


@given(st.integers(0, 8), st.integers(1, 255))
def test_a_corrupt_or_lost_byte_from_the_meter_is_noticed(at, flips):
    assert sfm4300.decode_words(SCALING[:at] + bytes([SCALING[at] ^ flips]) + SCALING[at + 1 :]) is None
    assert sfm4300.decode_words(SCALING[:at] + SCALING[at + 1 :]) is None


@pytest.mark.parametrize("stuck", [b"\0\0\0", b"\xff\xff\xff"])
def test_a_stuck_data_line_is_not_a_flow(stuck):
    assert sfm4300.decode_words(stuck) is None


def test_light_bytes():
    assert max30102.decode_samples(hex_("01 E8 48 02 36 68")) == [(125000, 145000)]
    assert max30102.decode_samples(hex_("FD E8 48 FE 36 68")) == [(125000, 145000)]


@pytest.mark.parametrize(
    ("registers", "fifo"),
    [
        ("40 00 00 00 02 00 1E", (4, False, False, False)),
        ("00 00 00 00 07 00 07", (0, False, False, False)),
        ("80 00 00 00 07 03 07", (32, True, False, False)),
        ("21 00 00 00 00 00 00", (0, False, True, True)),
        ("FF FF FF FF FF FF FF", None),
    ],
)
def test_fifo_registers(registers, fifo):
    assert max30102.decode_fifo(hex_(registers)) == fifo


@given(st.binary(max_size=192), st.integers(0, 32))
def test_light_is_the_same_however_the_fifo_is_split(data, cut):
    samples = max30102.decode_samples(data)
    assert len(samples) == len(data) // 6
    assert samples == max30102.decode_samples(data[: 6 * cut]) + max30102.decode_samples(data[6 * cut :])
