"""`init`."""


def test_init_prints_a_family_that_runs(cli, write, examples, capfd):
    from vertex_tests.cli import main

    assert main(["init", str(examples / "squared_loss.cpp"), str(examples / "scaled_add.cpp")]) == 0
    printed = capfd.readouterr().out
    assert "guessed: its length is n" in printed and "is built in" in printed and len(printed.splitlines()) < 25
    write("made.py", printed)
    result = cli("made.py --size 9 --codelets", examples / "squared_loss.cpp")
    assert result.status == 0 and "not checked: the values of" in result.out
