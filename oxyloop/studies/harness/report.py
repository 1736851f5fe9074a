"""Shows a study's findings: on the terminal or as JSON, and as a page."""

import sys
import textwrap
from pathlib import Path

from oxyloop.html.pages import write_page
from oxyloop.studies.harness.findings import Findings
from oxyloop.terminal import print_json, print_table

TEXT_WIDTH = 100


def publish(findings: Findings, out: Path, as_json: bool) -> None:
    write_page(out, "study.html", findings=findings)
    if as_json:
        print_json({name: value for name, value in vars(findings).items() if name != "charts"})
    else:
        _print(findings)
    print(f"Wrote {out}", file=sys.stderr)


def _print(findings: Findings) -> None:
    print(findings.title, textwrap.fill(findings.data, TEXT_WIDTH), sep="\n", end="\n\n")
    for table in findings.tables.values():
        print(table.title)
        print_table(["", *table.columns], table.text())
        if table.note:
            print(textwrap.fill(table.note, TEXT_WIDTH), end="\n\n")
    for title, rules in findings.rules.items():
        print(title, *rules, sep="\n  ", end="\n\n")
    for conclusion in findings.conclusions:
        print(textwrap.fill(conclusion, TEXT_WIDTH, initial_indent="- ", subsequent_indent="  "))
