"""Run by `make mutate`: fails unless survivors.toml explains exactly the mutants that no test killed."""

import subprocess
import sys
import tomllib
from pathlib import Path


def mutmut(*arguments):
    command = [sys.executable, "-m", "mutmut", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def change(mutant):
    """Its function and the lines it changed. Unlike its number, these outlast other edits."""
    function = mutant.partition("__mutmut")[0].replace("xǁ", "").replace("ǁ", ".").replace(".x_", ".")
    diff = mutmut("show", mutant)[3:]
    lines = [line for line in diff if line.startswith("+")] or [line for line in diff if line.startswith("-")]
    return f"{function.removeprefix('safety.')}: {' '.join(line[1:].strip() for line in lines)}"


if __name__ == "__main__":
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["survivors"]
    explained = {mutant for group in groups for mutant in group["mutants"]}
    results = [line.strip().split(": ") for line in mutmut("results", "--all", "true")]
    alive = [change(mutant) for mutant, status in results if status != "killed"]
    print(f"{len(results)} mutants, {len(results) - len(alive)} killed.")
    problems = [f"Unexplained: {mutant}" for mutant in alive if mutant not in explained]
    problems += [f"Explained, but gone: {mutant}" for mutant in sorted(explained - set(alive))]
    sys.exit("\n".join(problems) or None)
