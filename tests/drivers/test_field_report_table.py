import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_of_the_twenty_field_reports_names_a_test_that_exists():
    named = re.findall(r"`(test_report_\d+_)\*`", (ROOT / "docs/hardware.md").read_text(encoding="utf-8"))
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert named == [f"test_report_{number}_" for number in range(1, 21)]
    assert [name for name in named if f"def {name}" not in tests] == []
