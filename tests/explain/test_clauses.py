import subprocess
import sys

from vertex_tests.explain import clauses

MEMORY_IN_KIB = 2_000_000


def texts_true_of(name, values):
    return {clause.text for clause in clauses.all_true_of([{name: value} for value in values], [name])}


def test_a_shared_remainder_is_found():
    assert {"n % 2 == 1", "n % 4 != 0", "n >= 3"} <= texts_true_of("n", [3, 5, 9, 11])


def test_a_remainder_that_some_value_has_is_not_ruled_out():
    assert not {"n % 2 != 0", "n % 2 != 1", "n % 2 == 0"} & texts_true_of("n", [2, 3, 4])


def test_a_huge_common_divisor_takes_no_memory():
    program = (
        "from vertex_tests.explain.clauses import all_true_of;"
        "print([each.text for each in all_true_of([{'tag': k * (2**40 - 1)} for k in (1, 2, 5)], ['tag'])])"
    )
    limited = ["bash", "-c", f'ulimit -v {MEMORY_IN_KIB} && OPENBLAS_NUM_THREADS=1 exec "$@"', "-"]
    run = subprocess.run([*limited, sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert f"tag % {2**40 - 1} == 0" in run.stdout


def test_a_clause_that_spares_next_to_nothing_is_marked():
    points = [{"n": 1, "m": 2}]
    found = {clause.text for clause in clauses.all_true_of(points, list(points[0])) if clause.spares_little}
    assert found == {"n >= 1", "n != 0", "m != 0", "m != 1", "n * m != 0", "n * m != 1"}
