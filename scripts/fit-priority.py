#!/usr/bin/env python3
"""Fit the weights of the review's priority, and report each history left out in turn.

Each history comes with a working folder in which `make backfill SUMMARY=yes` has run over all of it, and with a
file of labels: lines of a changeset id and `reverted` or `stood`. The weights go to stdout, for
src/review/priority/weights.txt, and the figures to stderr. adiff-helper must be on PATH.
"""

import argparse
import bisect
import json
import math
import subprocess
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

# The pull of each weight towards zero. There are few reverted changesets to learn from.
RIDGE = 1.0
TOP = 0.2
STEPS = 12

Signs = dict[str, float]


@dataclass
class Rules:
    """The constants of src/review/priority, as the review prints them."""

    compared: int
    excess_weight: float
    idle_seconds: int
    marked_share: float
    max_likely_score: float
    prior: float
    telling_houses: float
    telling_score: float


@dataclass
class Changeset:
    signs: Signs
    harm: float
    # The harm of those before it in its run.
    run: float
    start: float
    end: float
    # None for one that has no label.
    reverted: bool | None


def read(work: Path, labels: Path) -> tuple[Rules, list[Changeset]]:
    """The changesets come by their ends."""
    verdicts = {int(id): verdict == "reverted" for id, verdict in map(str.split, labels.read_text().splitlines())}
    command = ["adiff-helper", "stage-review", "--signs", "--", str(work)]
    lines = subprocess.run(command, capture_output=True, check=True).stdout
    constants, *rows = map(json.loads, lines.splitlines())
    found = []
    for row in rows:
        if row["start"]:
            start, end = (datetime.fromisoformat(row[name]).timestamp() for name in ("start", "end"))
            signs, reverted = row["signs"] | {"offset": 1.0}, verdicts.get(row["changeset"])
            found.append(Changeset(signs, row["harm"], row["run"], start, end, reverted))
    return Rules(**constants), sorted(found, key=lambda changeset: changeset.end)


def score(weights: Signs, signs: Signs) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in signs.items())


def lift(one: Changeset, harm: float) -> float:
    return one.signs["few-changesets"] ** 3 * math.log1p(harm)


def counted(rules: Rules, weights: Signs, one: Changeset, telling: float) -> float:
    """What it counts for in a bar, where telling harm has the score `telling` at least."""
    own = score(weights, one.signs) + lift(one, one.harm)
    return max(own, telling) if one.harm >= rules.telling_houses else own


def solve(rows: list[list[float]]) -> list[float]:
    """Of a positive definite system whose right side is its last column."""
    for index, pivot in enumerate(rows):
        pivot[:] = [value / pivot[index] for value in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [value - row[index] * other for value, other in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def fit(rules: Rules, changesets: list[Changeset]) -> Signs:
    """Logistic regression, by Newton's method. A score of 0 is where the top fifth begins."""
    samples = [(one.signs, one.reverted) for one in changesets if one.reverted is not None]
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
    scores = sorted(counted(rules, weights, one, math.inf) for one in changesets)
    weights["offset"] -= scores[int((1 - TOP) * len(scores))]
    return weights


def priorities(rules: Rules, weights: Signs, history: list[Changeset]) -> list[tuple[float, bool]]:
    """Of those with a label, as the review would give them."""
    scores = [counted(rules, weights, one, rules.telling_score) for one in history]
    ends, found = [one.end for one in history], []
    for one in history:
        closed = bisect.bisect_left(ends, one.start - rules.idle_seconds)
        earlier = sorted(scores[max(0, closed - rules.compared) : closed])
        count = len(earlier)
        bar = (earlier[int(count * (1 - rules.marked_share))] + 0.001) * count / (count + rules.prior) if earlier else 0
        harm, likely = one.harm + one.run, score(weights, one.signs) - bar
        above_bar = lift(one, harm) + min(
            likely, rules.max_likely_score * math.tanh(max(likely, 0) / rules.max_likely_score)
        )
        if harm >= rules.telling_houses:
            above_bar = max(above_bar, lift(one, harm) + rules.excess_weight * math.log(harm / rules.telling_houses))
        if one.reverted is not None:
            found.append((1 / (1 + math.exp(-above_bar)), one.reverted))
    return found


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
        f"{total} changesets, {sum(value >= 0.5 for value, _ in scored) / total:.0%} to look at first, "
        f"{bad} reverted, {caught / bad:.0%} in the top fifth, AUC {area / bad / (total - bad):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="WORK LABELS")
    paths = parser.parse_args().pairs
    histories = {}
    for work, labels in zip(paths[::2], paths[1::2], strict=True):
        rules, histories[work] = read(work, labels)
    pooled = []
    for work, samples in histories.items() if len(histories) > 1 else []:
        weights = fit(rules, [sample for other in histories.values() if other is not samples for sample in other])
        scored = priorities(rules, weights, samples)
        print(f"{work.name} left out: {figures(scored)}", file=sys.stderr)
        pooled += scored
    if pooled:
        print(f"all those together: {figures(pooled)}", file=sys.stderr)
    weights = fit(rules, [sample for history in histories.values() for sample in history])
    print("# Written by scripts/fit-priority.py.")
    for name, weight in weights.items():
        print(f"{name} {weight:.2f}")


if __name__ == "__main__":
    main()
