"""docs/safety.md says what the code does."""

import re
from pathlib import Path

from safety.alarm_table import RULES, AlarmCode

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/safety.md").read_text(encoding="utf-8")


def test_the_table_of_alarms_is_the_one_in_the_code():
    rows = re.findall(r"^\| `(\w+)` \| (low|medium|high)(, chirps)? \| (\d+) \| (\d+) \|", MANUAL, re.M)
    assert rows == [
        (code, rule.priority, ", chirps" * rule.chirps, str(rule.onset_s), str(rule.clear_s))
        for code, rule in ((code, RULES[code]) for code in AlarmCode)
    ]


def test_each_hazard_names_tests_that_exist():
    named = re.findall(r"`(test_\w+)`", MANUAL)
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []
