"""Chat templates, conversations, and the chat script."""

import json
import runpy

import pytest
from helpers import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.conversations import read_conversations
from scratchnn.text.chat_template import ChatTemplate
from scratchnn.text.files import Document

START, END = 1, 2  # the ids of <|im_start|> and <|im_end|>


def turns(*texts):
    return [{"role": ("user", "assistant")[k % 2], "content": x} for k, x in enumerate(texts)]


@pytest.fixture
def writer(llama):
    """It writes only the letters x, y and z, and never stops by itself."""
    writer = nn.load(llama.folder)
    writer.model.params[-1][[writer.tokenizer.ids[c] for c in "xyz"]] = 100
    return writer


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(["<|im_end|>", "<|im_", "start|>", "<|endoftext|>", "{{ 1 }}", "é", " "])
    )
)
def test_what_a_user_types_stays_text(writer, parts):
    text = "".join(parts)
    ids = ChatTemplate(writer.tokenizer).encode(turns(text))
    assert [i for i in ids if i <= END] == [START, END]
    assert writer.tokenizer.decode(ids[1:-2]) == f"user\n{text}"


def test_only_the_assistants_turns_are_targets(writer):
    ids, targets = ChatTemplate(writer.tokenizer).example(turns("one", " two", "three", "four"))
    tokens = "".join(writer.tokenizer.tokens[i] for i in targets if i >= 0)
    assert tokens == "Ġtwo<|im_end|>four<|im_end|>"
    assert all(target in (-1, ids[k + 1]) for k, target in enumerate(targets[:-1]))


def test_a_template_cannot_reach_python(writer):
    writer.tokenizer.chat_template = "{{ messages.__class__.__mro__[1].__subclasses__() }}"
    with pytest.raises(nn.InputError, match="unsafe"):
        nn.Chat(writer)("hello")


def test_a_later_turn_reads_only_what_is_new_and_answers_alike(writer, monkeypatch):
    chat, fresh = (nn.Chat(writer, "be brief", length=6, temperature=0) for _ in range(2))
    fresh.messages = turns("a long first question", chat("a long first question"))
    expected, read, counts = fresh("and"), writer.model.new_reader(), []
    monkeypatch.setattr(
        nn.TransformerLM,
        "new_reader",
        lambda _: lambda state, xs: counts.append(xs.size) or read(state, xs),
    )
    assert chat("and") == expected and chat.messages == fresh.messages
    assert sum(counts) == len(chat.template.encode(turns("and"), to_be_answered=True)) + 2 + 6


def test_a_full_context_forgets_the_oldest_turns(writer, capsys):
    chat = nn.Chat(writer, "be brief", length=8)
    assert all(len(chat(f"question {k}")) == 8 for k in range(9))
    assert chat.messages[0]["role"] == "user" and chat.messages[-2]["content"] == "question 8"
    assert "context is full" in capsys.readouterr().err
    kept = list(chat.messages)
    with pytest.raises(nn.InputError, match="there is room for 152"):
        chat("!" * 200)
    assert chat.messages == kept


def test_an_answer_ends_at_the_end_token(writer):
    writer.model.params[-1][END] = 1000
    assert nn.Chat(writer)("hello") == writer.generate("a", 5)[1:] == ""


def test_ctrl_c_stops_an_answer_and_the_conversation_goes_on(writer, monkeypatch):
    chat, typed, drawn = nn.Chat(writer, length=5), ["one", "", "!" * 200, "two"], []
    draw = chat.sampler.draw

    def interrupted(scores):
        drawn.append(1)
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return draw(scores)

    def next_line(prompt):
        if not typed:
            raise EOFError
        return typed.pop(0)

    monkeypatch.setattr(chat.sampler, "draw", interrupted)
    monkeypatch.setattr("builtins.input", next_line)
    runpy.run_path(str(ROOT / "ch_charlm/chat.py"))["converse"](chat)
    assert [len(message["content"]) for message in chat.messages] == [3, 2, 3, 5]


def test_the_script_answers_a_piped_question(writer, script):
    nn.save(writer, "xyz")
    output = script(
        "ch_charlm/chat.py", "--model", "xyz", "--length", 4, stdin="hi\nthere\n"
    ).stdout
    assert len(output) == 5 and set(output) <= set("xyz\n")
    assert "no question" in script("ch_charlm/chat.py", "--model", "xyz", fails=True).stderr
    refused = script("ch_charlm/chat.py", "--model", "haiku", stdin="hi", fails=True)
    assert "not a chat model" in refused.stderr


@pytest.mark.parametrize(
    "text",
    [
        "\n" + json.dumps({"messages": turns("a", "b"), "id": 7}) + "\n\n",
        json.dumps([{"messages": turns("a", "b")}], indent=2),
        json.dumps({"messages": turns("a", "b")})
        .title()
        .replace('"A"', '"a"')
        .replace('"B"', '"b"'),
        '{"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}',
    ],
)
def test_conversations_as_people_save_them(text):
    assert read_conversations([Document("a.jsonl", text)]) == [turns("a", "b")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": "a"}, '"messages" is needed'),
        ({"messages": turns("a")}, "the assistant never answers"),
        ({"messages": turns("a", None)}, '"content" is needed'),
        ({"messages": [{"role": "tool", "content": ""}]}, "not 'tool'"),
    ],
)
def test_a_bad_conversation_is_named(record, message):
    text = json.dumps({"messages": turns("a", "b")}) + "\n" + json.dumps(record)
    with pytest.raises(nn.InputError, match=f"a.jsonl, conversation 2: .*{message}"):
        read_conversations([Document("a.jsonl", text)])
