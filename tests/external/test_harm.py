"""Invented harm and harmless work after a real history: the shared judge's plants, and further kinds."""

import importlib.machinery
import importlib.util
import json
import sys

import pytest
from support import LONG, data, need

HISTORIES = ["andorra", "albany", "maldives"] if LONG else ["maldives"]
# In units of position.
METRE = 90


@pytest.fixture
def judge(monkeypatch):
    tools = data("../tools")
    monkeypatch.syspath_prepend(tools)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    loader = importlib.machinery.SourceFileLoader("judge_harm", str(tools / "judge-harm"))
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader(loader.name, loader))
    loader.exec_module(module)
    return module


def has(key, *values):
    return lambda tags: key in tags and (not values or tags[key] in values)


def is_venue(tags):
    return "name" in tags and tags.keys() & {"shop", "amenity", "tourism"}


def plants(judge):
    """The harmful ones and the harmless, each a function of the town."""
    street, house = judge.is_street, has("building")

    def retags(count, test, kind="nw", **tags):
        return lambda town: [judge.retag(one, **tags) for one in town.take(count, test, kind)]

    def renames(count, test, change):
        return lambda town: [judge.retag(one, name=change(dict(one.tags)["name"])) for one in town.take(count, test)]

    def moves(count, test, kind, metres):
        def plant(town):
            things = town.take(count, test, kind)
            nodes = things if kind == "n" else [node for way in things for node in town.corners(way)]
            return [judge.shift(node, metres * METRE, 0) for node in nodes]

        return plant

    def long_ways(town, count, test):
        town.free.sort(key=lambda one: one.key[0] != "w" or len(one.body) < 8)
        ways = town.take(count, test, "w")
        town.random.shuffle(town.free)
        return ways if all(len(way.body) >= 8 for way in ways) else []

    def redraws(count, test, change):
        return lambda town: [way._replace(body=change(way.body)) for way in long_ways(town, count, test)]

    def on_nodes(count, test, change):
        return lambda town: [node for way in long_ways(town, count, test) for node in change(town.corners(way))]

    def zigzag(nodes):
        return [judge.shift(node, *[(-1) ** index * 40 * METRE] * 2) for index, node in enumerate(nodes[1:-1])]

    harmful = {
        "makes main roads tracks": retags(5, has("highway", "primary", "secondary"), "w", highway="track"),
        "makes streets one-way": retags(10, lambda tags: street(tags) and "oneway" not in tags, "w", oneway="yes"),
        "lowers streets' height": retags(10, street, "w", maxheight="1"),
        "overwrites road numbers": retags(5, lambda tags: {"highway", "ref"} <= tags.keys(), "w", ref="X99"),
        "overwrites English names": retags(5, has("name:en"), **{"name:en": "Turnip"}),
        "overwrites websites": retags(10, has("website"), website="http://spam.test"),
        "overwrites house numbers": retags(20, has("addr:housenumber"), **{"addr:housenumber": "666"}),
        "makes a school a prison": retags(1, has("amenity", "school"), amenity="prison"),
        "makes houses lakes": retags(20, house, "w", building=None, natural="water"),
        "adds spam to names": renames(10, is_venue, lambda name: f"{name} - visit spam.test"),
        "moves venues": moves(10, is_venue, "n", 150),
        "moves houses": moves(20, house, "w", 60),
        "straightens streets": redraws(10, street, lambda nodes: (nodes[0], nodes[-1])),
        "cuts streets short": redraws(10, street, lambda nodes: nodes[:2]),
        "tangles streets": redraws(5, street, lambda nodes: nodes[::2] + nodes[1::2]),
        "opens lakes": redraws(5, has("natural", "water"), lambda nodes: nodes[:-1]),
        "zigzags streets": on_nodes(5, street, zigzag),
        "blocks streets": on_nodes(10, street, lambda nodes: [judge.retag(nodes[2], barrier="block")]),
    }
    harmless = {
        "corrects slips": renames(3, lambda tags: street(tags) and len(tags["name"]) > 8, lambda name: name[:-1]),
        "corrects capitals": renames(1, lambda tags: {"place", "name"} <= tags.keys(), str.upper),
        "says which building": retags(10, has("building", "yes"), "w", building="house"),
        "corrects a kind": retags(1, has("amenity", "restaurant"), amenity="cafe"),
        "corrects opening hours": retags(
            1, lambda tags: {"shop", "opening_hours"} <= tags.keys(), opening_hours="24/7"
        ),
        "adds speeds": retags(5, lambda tags: street(tags) and "maxspeed" not in tags, "w", maxspeed="30"),
        "adds a locality": lambda town: [town.new_node(place="locality", name="Old Mill")],
        "nudges houses": moves(10, house, "w", 3),
        "nudges a venue": moves(1, is_venue, "n", 12),
    }
    return harmful, harmless


def test_planted_harm_is_ranked_and_flagged_and_harmless_work_is_not(judge, monkeypatch, capsys):
    need("osmium")
    harmful, harmless = plants(judge)
    monkeypatch.setattr(sys, "argv", ["judge-harm", *(str(data(f"history/{it}.osh.pbf")) for it in HISTORIES)])
    judge.main(judge.HARMS | harmful, judge.HARMLESS | harmless)
    figures = json.loads(capsys.readouterr().out)
    print(figures)
    assert figures["above"] >= 0.95 and figures["marked"] >= 0.9 and figures["told"] >= 0.9, figures
    assert figures["noise"] == 0
