"""How an elementwise emulator shares out its work."""

import itertools

import pytest

import vertices
from vertices.families.elementwise import Step, by_element, in_chunks


@pytest.mark.parametrize("split", [by_element, in_chunks])
def test_a_split_takes_each_element_once(split):
    for size, chunk, head, workers in itertools.product(range(60), (2, 4), range(4), (1, 6)):
        steps = split(size, chunk, min(head % chunk, size), workers)
        assert sorted(
            first + stride * turn + at
            for _, first, turns, group, stride in steps
            for turn in range(turns)
            for at in range(group)
        ) == list(range(size))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([Step(0, 0, 2, 2, 2)], [3, 3, 3, 3]),
        ([Step(0, 0, 2), Step(1, 1, 2)], [3, 3, 3, 1]),  # as many as there are, but one twice
        ([Step(0, 0, 4), Step(0, 2, 1)], [3, 3, 5, 3]),
    ],
)
def test_the_values_follow_the_split(steps, expected, monkeypatch):
    monkeypatch.setattr("vertices.families.scaled_add.emulator.in_chunks", lambda *_: steps)
    out = vertices.run("ScaledAddSupervisor<half,half,half,false>", A=[1] * 4, B=[1] * 4, scaleB=2)
    assert out["A"].tolist() == expected
