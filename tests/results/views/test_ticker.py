import time

from vertex_tests.results.views import ticker


def test_long_work_says_what_it_does_and_short_work_says_nothing(monkeypatch, capsys):
    with ticker.Ticker(lambda: "short"):
        pass
    monkeypatch.setattr(ticker, "FIRST_SECONDS", 0)
    said = ""
    with ticker.Ticker(lambda: "compiling"):
        while not said:
            time.sleep(0.01)
            said = capsys.readouterr().err
    assert said.endswith("s: compiling\n") and "short" not in said
