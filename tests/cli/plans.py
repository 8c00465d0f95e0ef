"""Saved states for the tests of the page."""

import csv
from pathlib import Path

import numpy as np

import satclust as sc
from satclust.cli.session import Session

MARKUP = "<img src=x onerror=alert(1)>"
STATE = Path("plan.state")
PUPILS = """name,friends,needs,class
Ada,Bea,yes,Ash
Bea,Ada,,Ash
Cai,Ada,,Ash
Dev,Émile,yes,Elm
Émile,Dev,,Elm
Finn,Gus,,Elm
Gus,Hana,yes,Oak
Hana,Gus,,Oak
Ivy,Dev,,Oak
"""
ADA, BEA, CAI, DEV, EMILE, FINN, GUS, HANA, IVY = range(9)
ASH, ELM, OAK = range(3)
FIRST = [ASH] * 3 + [ELM] * 3 + [OAK] * 3
BEST = [ASH, ASH, ASH, ELM, ELM, OAK, OAK, OAK, ELM]


def start_school(cli):
    """Three classes of three. Finn and Ivy lack their friends, and would gain by a swap."""
    Path("pupils.csv").write_text(PUPILS, encoding="utf-8")
    rules = "--rule 'count() == 3' --rule 'count(needs) <= 1'"
    given = "--id name --label-column class --cluster-names Ash,Elm,Oak --wishes friends"
    run = cli(f"feedback start pupils.csv {STATE} {given} {rules}")
    assert run.status == 0, run.err


def start_notes(cli):
    """Three groups of twenty notes, in three dimensions."""
    x = np.random.default_rng(0).normal(size=(60, 3)) + 6 * np.eye(3).repeat(20, axis=0)
    rows = [(f"n{row}", *x[row], f"={MARKUP} note {row}.") for row in range(60)]
    with open("notes.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "x", "y", "z", "text"), *rows])
    assert cli(f"feedback start notes.csv {STATE} -k 3 --id id --ignore text").status == 0


def rules():
    return sc.IncrementalClustering.load(STATE).model.constraints


def valid():
    return sc.IncrementalClustering.load(STATE).labels.tolist()


def draft():
    return Session.load(STATE).draft
