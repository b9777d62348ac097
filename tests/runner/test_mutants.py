"""`mutate`."""


def test_more_cases_kill_more_mutants(cli, examples, write):
    line = f"mutate --codelets {examples / 'scaled_add.S'} -j1 --size"
    few, more = (cli(f"{line} {sizes}").report["mutants"] for sizes in ("4", "4 7 50 61"))
    assert few["killed"] < more["killed"] == more["total"] - len(more["survived"])
    assert "st32 removed" in {each["change"] for each in few["survived"]} - {
        each["change"] for each in more["survived"]
    }
    write("bad.S", (examples / "scaled_add.S").read_text().replace("1.0h", "2.0h"))
    result = cli("mutate --codelets bad.S --size 4")
    assert result.status == 1 and "mutants" not in result.report
    assert cli("mutate --codelets", examples / "scaled_add.py").is_refused_with("assembly")
