"""`init`."""

import shlex
from pathlib import Path

import pytest

from vertex_tests.cli import main

CLASSES = Path(__file__).parents[2] / "twins/classes.cpp"


def test_what_it_prints_passes_sound_twins_and_fails_faulty_ones(cli, write, capfd):
    write("two.cpp", CLASSES.read_text().partition("struct Gather")[0])
    assert main(["init", "two.cpp", "-DBUG"]) == 0
    printed = capfd.readouterr().out
    assert "countM1 + 1" in printed and "increment > 0" in printed and printed.count('"Packed<T>"') == 1
    write("made.py", printed)
    for vertex, sound, faulty in (
        ("Strided", "countM1=9,increment=3", "countM1=50,increment=3"),
        ("Packed", "words=43", "words=45"),
    ):
        chosen = f"made.py -DBUG --vertex {vertex} --codelets two.cpp --size"
        assert cli(chosen, sound).status == 0 and cli(chosen, faulty).kinds == {"mismatch"}


@pytest.mark.long
def test_the_command_that_it_prints_runs_whatever_the_file_is_called(cli, write, examples, capfd):
    name = "my $HOME; it's.cpp"
    assert (
        main(["init", str(write(name, (examples / "squared_loss.cpp").read_text())), str(examples / "scaled_add.cpp")])
        == 0
    )
    printed = capfd.readouterr().out
    write("THIS_FILE.py", printed)
    command = printed.splitlines()[0].partition(": ")[2]
    assert "it is built in" in printed and name in shlex.split(command) and cli(command, "--size", 3).status == 0


@pytest.mark.long
def test_a_quarter_keeps_its_metadata(cli, write, capfd):
    write(
        "widen.cpp",
        """
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        struct Widen : Vertex {
          Input<Vector<quarter>> x; Output<Vector<half>> y;
          void compute() {
            for (unsigned i = 0; i < x.size(); ++i) y[i] = toHalf(x[i], unpackMetadata(x.getMetadata()));
          }
        };
        """,
    )
    assert main(["init", "widen.cpp"]) == 0
    write("made.py", printed := capfd.readouterr().out)
    assert "metadata=True" in printed and "portable" not in printed
    assert cli("made.py --codelets widen.cpp --size 5").status == 0
