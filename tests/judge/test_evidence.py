"""A finding names the right place, and nothing that did not happen."""

import numpy as np
import pytest

from vertex_tests import HALF, Family, In, Out, check
from vertex_tests.families.scaled_add.faults import HALVES, ROWS, add, mine

NINE = {"A": np.arange(1, 10), "B": np.ones(9), "scaleB": 2}
(COPY,) = Family(
    "Copy",
    workers=6,
    fields={"x": In(HALF, rows=True), "y": Out(HALF, rows=True, mask=lambda x: x >= 0)},
    formula=lambda x: {"y": x},
).values()


def line_of(function, offset):
    return f"test_evidence.py:{function.__code__.co_firstlineno + offset}"


def test_a_mismatch_names_its_row_and_the_store_that_made_it():
    def kernel(v, worker):
        v.A[0][:] = 0
        v.A[1][[0]] = 7
        v.A[1][[1, 2]] = 0
        v.A[1][0]

    (finding,) = check(ROWS, kernel, A=[[0, 0], [0, 0, 0]], B=[[0, 0], [0, 0, 0]], scaleB=1)
    assert (finding.row, finding.offset, finding.source) == (1, 0, line_of(kernel, 2))
    assert finding.message.startswith("A[1][0] is 7; allowed 0")


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (lambda v: v.B[-3:1], "B: worker 0 loaded bytes -6 to -1; the operand has 18 bytes   ("),
        (lambda v: v.B[[0, 40]], "loaded bytes 80 to 81; the operand has 18 bytes, and --over-read allows 24 more"),
        (lambda v: v.B[10**9], "loaded bytes 2000000000 to 2000000001;"),
        (lambda v: v.B.__setitem__(slice(1, 3), 1), "B: worker 0 stored bytes 2 to 5, and B is an input"),
        (lambda v: v.B.cast(np.uint8).__setitem__(4, 0), "stored byte 4, and"),
        (lambda v: v.B.view().__setitem__(0, np.nextafter(np.float16(1), 2)), "B: byte 0 changed, and B is an input"),
        (lambda v: v.A.__setitem__(5, v.A[5]), "A: workers 0 and 1 store to the word at byte 8"),
    ],
)
def test_messages(extra, words):
    def kernel(v, worker):
        add(v, mine(v.size, worker))
        if worker == 0:
            extra(v)

    assert words in check(HALVES, kernel, **NINE)[0].message


def test_one_stray_store_is_one_finding_even_beside_a_view():
    def kernel(v, worker):
        add(v, mine(v.size, worker))
        v.B.view()
        v.A[-20] = 0

    assert [finding.kind for finding in check(HALVES, kernel, **NINE) if finding.kind != "race"] == ["overrun"]


def test_a_load_race_names_the_reader_the_writer_and_the_row():
    def kernel(v, worker):
        v.y[1][0]  # every worker loads this, and only one uses it
        if worker == 4:
            v.y[0][:] = v.x[0][:] * (v.y[1][2] != 0)
        if worker == 2:
            v.y[1][:] = v.x[1][:]

    races = [each for each in check(COPY, kernel, x=[[1, 1], [1, 1, 1, 1]]) if each.kind == "race"]
    assert [(each.row, each.worker) for each in races] == [(1, 4)]
    assert "which worker 2 stores, and y[0][0] depends" in races[0].message


def test_a_result_that_depends_on_padding_is_an_over_read():
    def kernel(v, worker):
        if not v.B[v.size] < 0:
            add(v, mine(v.size, worker))

    (finding,) = check(HALVES, kernel, **NINE)
    assert (finding.kind, finding.field, finding.source) == ("over-read", "B", line_of(kernel, 1))


def test_an_fp_exception_names_the_operand_whose_padding_was_loaded():
    def kernel(v, worker):
        add(v, mine(v.size, worker))
        v.B[v.size] * np.float16(2)

    assert [(each.kind, each.field, each.source) for each in check(HALVES, kernel, **NINE)] == [
        ("fp-exception", "B", line_of(kernel, 2))
    ]


def test_the_rest_of_the_first_word_may_be_rewritten_and_masked_elements_kept():
    def kernel(v, worker):
        if worker == 0:
            lead = v.y[0].address % 4 // 2
            old, x = v.y[0][-lead:], v.x[0][:]
            v.y[0][-lead:] = np.concatenate([old[:lead], np.where(x >= 0, x, old[lead:])])

    assert check(COPY, kernel, x=[[1, -1, 2]], y=[[0, 5, 0]]) == []
    assert {each.kind for each in check(COPY, kernel, x=[[1]], device="Cpu")} == {"over-read", "overrun"}


def test_an_empty_operand_has_no_word_to_share():
    def kernel(v, worker):
        if worker == 0 and v.y[0].address % 4:
            v.y[0][0] = v.y[0][0]

    assert [each.kind for each in check(COPY, kernel, x=[[]])] == ["overrun"]


def test_uninitialised_is_laid_to_the_load():
    def kernel(v, worker):
        if worker == 0:
            is_set = v.y[0][:] > 0
            v.y[0][:] = v.x[0][:] + is_set

    assert [(each.kind, each.source) for each in check(COPY, kernel, x=[[1]])] == [
        ("uninitialised", line_of(kernel, 2))
    ]


def test_a_masked_element_is_not_unwritten():
    assert check(COPY, lambda v, worker: None, x=[[-1]]) == []
