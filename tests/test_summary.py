import pytest
from helpers import MODELS, build


@pytest.mark.parametrize("name", MODELS)
def test_a_summarys_rows_add_up(name, capsys):
    model = build(name)
    model.summary()
    _, *rows, total = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert sum(int(row[-1]) for row in rows) == int(total[-1]) == model.count_params()
    assert all(type(eval(f"model.{row[0]}", {"model": model})).__name__ == row[1] for row in rows)
    assert any("(tied)" in row for row in rows) == name.startswith(
        ("residual", "tied", "transformer")
    )
