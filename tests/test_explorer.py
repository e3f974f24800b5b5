import shutil

import numpy as np
import pytest
from helpers import build

import scratchnn as nn
from scratchnn.explorer.signals import features, record, trackers


def test_the_recorded_gates_are_the_cells_own():
    signals, _ = record(build("tied-rnnlm"), np.array([1, 2, 3]))
    f, i, g, o, tanh_c, h = (
        signals[f"layer 2, {name}"]
        for name in ("forget gate", "input gate", "candidate", "output gate", "tanh(c)", "h")
    )
    c = np.arctanh(tanh_c)
    assert np.allclose(c[1:], (f[1:] * c[:-1] + (g * i)[1:])) and np.allclose(h, o * tanh_c)


def test_a_unit_that_follows_quotation_marks_is_found():
    text = 'a "bc" “d” e\n(f)'
    inside = features(text)["inside quotation marks"]
    assert "".join(c for c, flag in zip(text, inside, strict=True) if flag) == '"bc“d'
    h = np.random.randn(len(text), 9)
    h[:, 4] = -inside
    best = trackers({"layer 1, h": h}, text)[0]
    assert (best["unit"], round(best["r"], 3)) == (4, -1)


def test_the_page_in_a_browser(script, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    text = '"Hi" </script><img src=x onerror=alert(1)> &amp; {DATA} <!--'
    tokenizer = nn.learn_tokenizer(text)
    writer = nn.Writer(nn.Rnnlm(len(tokenizer), 4, 6, embedding_scale=1.0), tokenizer)
    nn.save(writer, "m.safetensors")
    done = script("ch_charlm/explore.py", "--model", "m.safetensors", "--text", text)
    address, events = (tmp_path / done.stdout.strip()).as_uri(), []

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        for kind in ("request", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(address)
        assert page.text_content("#text") == text and page.locator("img").count() == 0
        token = page.locator("#text span").nth(2)
        by_surprise = token.get_attribute("style")
        page.locator("#trackers button").first.click()
        page.select_option("#signal", "layer 1, forget gate")
        page.fill("#unit", "5")
        token.hover()
        detail = page.text_content("#detail")
        assert token.get_attribute("style") != by_surprise and events == [address]

    gate = record(writer.model, writer.read(text)[0])[0]["layer 1, forget gate"][3, 5]
    assert float(detail.split("gate: ")[1].split()[0]) == pytest.approx(gate, abs=0.011)
    assert f"{100 * writer.next_tokens(text[:3])[0][1]:.1f}%" in detail.split("next:")[1]
