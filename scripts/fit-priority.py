#!/usr/bin/env python3
"""Fit the weights of the review's priority, and report each history left out in turn.

Each history comes with a working folder in which `make backfill SUMMARY=yes` has run over all of it, and with a
file of labels: lines of a changeset id and `reverted` or `stood`. The weights go to stdout, for
src/ops/review/priority/weights.txt, and the figures to stderr. stage-review must be on PATH.
"""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path

# The pull of each weight towards zero. There are few reverted changesets to learn from.
RIDGE = 2.0
TOP = 0.2
STEPS = 12

Signs = dict[str, float]
Sample = tuple[Signs, bool]


def read(work: Path, labels: Path) -> list[Sample]:
    verdicts = dict(line.split() for line in labels.read_text().splitlines())
    lines = subprocess.run(["stage-review", "--signs", "--", work], capture_output=True, check=True).stdout
    found = [(row["signs"], verdicts.get(str(row["changeset"]))) for row in map(json.loads, lines.splitlines())]
    return [(signs | {"offset": 1.0}, verdict == "reverted") for signs, verdict in found if verdict]


def score(weights: Signs, signs: Signs) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in signs.items())


def solve(rows: list[list[float]]) -> list[float]:
    """Of a positive definite system whose right side is its last column."""
    for index, pivot in enumerate(rows):
        pivot[:] = [value / pivot[index] for value in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [value - row[index] * other for value, other in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def fit(samples: list[Sample]) -> Signs:
    """Logistic regression, by Newton's method."""
    weights = dict.fromkeys(sorted({name for signs, _ in samples for name in signs}), 0.0)
    place = {name: index for index, name in enumerate(weights)}
    for _ in range(STEPS):
        system = [[0.0] * (len(place) + 1) for _ in place]
        for name in weights.keys() - {"offset"}:
            system[place[name]][place[name]], system[place[name]][-1] = RIDGE, RIDGE * weights[name]
        for signs, reverted in samples:
            chance = 1 / (1 + math.exp(-score(weights, signs)))
            for name, value in signs.items():
                row = system[place[name]]
                row[-1] += (chance - reverted) * value
                for other, other_value in signs.items():
                    row[place[other]] += chance * (1 - chance) * value * other_value
        weights = {name: weights[name] - step for name, step in zip(weights, solve(system), strict=True)}
    return weights


def figures(scored: list[tuple[float, bool]]) -> str:
    """Changesets of equal score share their places."""
    ties: dict[float, list[bool]] = {}
    for value, reverted in sorted(scored, reverse=True):
        ties.setdefault(value, []).append(reverted)
    total, bad = len(scored), sum(reverted for _, reverted in scored)
    caught = area = above = 0.0
    good_below = total - bad
    for tie in ties.values():
        caught += sum(tie) * min(max((TOP * total - above) / len(tie), 0), 1)
        good_below -= len(tie) - sum(tie)
        area += sum(tie) * (good_below + (len(tie) - sum(tie)) / 2)
        above += len(tie)
    return (
        f"{total} changesets, {bad} reverted, {caught / bad:.0%} in the top fifth, AUC {area / bad / (total - bad):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="WORK LABELS")
    paths = parser.parse_args().pairs
    histories = {work: read(work, labels) for work, labels in zip(paths[::2], paths[1::2], strict=True)}
    pooled = []
    for work, samples in histories.items() if len(histories) > 1 else []:
        weights = fit([sample for other in histories.values() if other is not samples for sample in other])
        scored = [(score(weights, signs), reverted) for signs, reverted in samples]
        print(f"{work.name} left out: {figures(scored)}", file=sys.stderr)
        pooled += scored
    if pooled:
        print(f"all those together: {figures(pooled)}", file=sys.stderr)
    samples = [sample for history in histories.values() for sample in history]
    weights = fit(samples)
    # A priority of one half is where the top fifth begins.
    weights["offset"] -= sorted(score(weights, signs) for signs, _ in samples)[int((1 - TOP) * len(samples))]
    print("# Written by scripts/fit-priority.py.")
    for name, weight in weights.items():
        print(f"{name} {weight:.2f}")


if __name__ == "__main__":
    main()
