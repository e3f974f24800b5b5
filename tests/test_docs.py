import re

import pytest
from helpers import ROOT

BLOCKS = [
    pytest.param(code, id=f"{page.name}-{index}")
    for page in [ROOT / "README.md", ROOT / "docs" / "library.md"]
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
]


@pytest.mark.parametrize("code", BLOCKS)
def test_the_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(code, names)
    assert "model" in names or "solver" in names
