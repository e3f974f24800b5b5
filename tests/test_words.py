"""Word vectors: the book's first four chapters, the file of vectors, and the scripts."""

import json

import numpy as np
import pytest
from helpers import assert_close, normal
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets import spiral
from scratchnn.layers.negative_sampling import SharedNegativesLoss
from scratchnn.words.counting import truncated_svd

SENTENCE = "You say goodbye and I say hello."
KINDS = [[f"{kind}{k}" for k in range(8)] for kind in ("animal", "food", "place")]


def test_the_two_layer_net_learns_the_spiral():
    (x, t), model = spiral.load_data(), nn.TwoLayerNet(2, 10, 3)
    nn.Trainer(model, nn.SGD(1.0)).fit(x, t, 300, 30, verbose=False)
    assert (model.predict(x).argmax(axis=1) == t.argmax(axis=1)).mean() > 0.9


def test_counting_one_sentence(capsys):
    corpus, word_to_id, id_to_word = nn.preprocess(SENTENCE)
    assert corpus.tolist() == [0, 1, 2, 3, 4, 1, 5, 6]
    C = nn.create_co_matrix(corpus, 7)
    assert C[1].tolist() == [1, 0, 1, 0, 1, 1, 0]
    assert nn.cos_similarity(C[0], C[4]) == pytest.approx(0.5**0.5)
    assert nn.ppmi(C)[0, 1] == pytest.approx(np.log2(1 * 14 / (1 * 4)))
    nn.most_similar("you", word_to_id, id_to_word, C, top=1)
    nn.most_similar("me", word_to_id, id_to_word, C)
    nn.analogy("you", "goodbye", "i", word_to_id, id_to_word, C, answer="hello")
    assert "goodbye: 0.707\nme is not in the vocabulary\n" in capsys.readouterr().out


@given(st.lists(st.integers(0, 4), min_size=7, max_size=30), st.integers(1, 3))
def test_counts_and_contexts_follow_their_definitions(corpus, window):
    C = np.zeros((5, 5), int)
    for i, j in np.ndindex(len(corpus), len(corpus)):
        C[corpus[i], corpus[j]] += 0 < abs(i - j) <= window
    assert np.array_equal(nn.create_co_matrix(corpus, 5, window), C)
    contexts, target = nn.create_contexts_target(np.array(corpus), window)
    assert target.tolist() == corpus[window:-window]
    assert contexts[0].tolist() == corpus[:window] + corpus[window + 1 : 2 * window + 1]


def test_the_truncated_svd_finds_the_largest_parts():
    M = np.random.randn(80, 80) * 0.8 ** np.arange(80)
    (U, S), (all_U, all_S, _) = truncated_svd(M, 4), np.linalg.svd(M)
    assert_close(abs(U * S), abs(all_U * all_S)[:, :4], 1e-6)


def test_negative_samples_follow_the_counts_and_avoid_the_target():
    sampler = nn.UnigramSampler(np.repeat([0, 1, 3], [16, 81, 1]), 0.75, 4)
    samples = sampler.get_negative_sample(np.full(2000, 3))
    assert_close(np.bincount(samples.ravel()) / samples.size, np.array([8, 27]) / 35, 0.02)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_bag_is_the_mean_of_its_vectors(device, dtype):
    W, ids, dout = np.random.randn(5, 3), np.array([[0, 4, 4], [1, 2, 0]]), np.random.randn(2, 3)
    bag, shares = nn.EmbeddingBag(nn.to_device(W, dtype)), np.eye(5)[ids].mean(axis=1)
    assert_close(bag.forward(ids), shares @ W, 1e-6)
    bag.backward(dout)
    assert_close(bag.grads[0], shares.T @ dout, 1e-6)


@pytest.mark.parametrize("kind", [nn.NegativeSamplingLoss, SharedNegativesLoss])
def test_the_losses_gradients(kind, device):
    class WithTheSameSamples(kind):
        def forward(self, h):
            np.random.seed(1)
            return super().forward(h, np.array([0, 4, 4]))

    layer = WithTheSameSamples(normal(5, 2), np.arange(5))
    assert nn.gradient_check(layer, normal(3, 2)) < 1e-6


@pytest.mark.parametrize("kind", [nn.SimpleCBOW, nn.SimpleSkipGram, nn.CBOW, nn.SkipGram])
def test_each_model_learns_one_sentence(kind, device):
    corpus, *_ = nn.preprocess(SENTENCE)
    data = nn.create_contexts_target(corpus)
    if "Simple" in kind.__name__:
        model, data = kind(7, 5), [nn.convert_one_hot(ids, 7) for ids in data]
    else:
        model = kind(7, 5, 1, corpus)
    trainer = nn.Trainer(model, nn.Adam(0.05))
    trainer.fit(*data, 60, 6, verbose=False)
    assert trainer.loss_list[-1] < 0.6 * trainer.loss_list[0] and model.word_vecs.shape == (7, 5)


@pytest.mark.parametrize(
    "text",
    ["2 2\nça 1 0\n3 0.5 -2e0\n", "\ufeffça 1 0 \r\n\r\n3\t0.5\t-2\r\n"],
    ids=["word2vec", "untidy GloVe"],
)
def test_the_file_of_vectors(text, tmp_path):
    (tmp_path / "in.txt").write_bytes(text.encode())
    nn.WordVectors.load(tmp_path / "in.txt").save(tmp_path / "vectors.txt")
    assert (tmp_path / "vectors.txt").read_text("utf-8") == "2 2\nça 1 0\n3 0.5 -2\n"
    embedding = np.array([[2.0, -2], [-2, 2]])
    assert nn.WordVectors.load(tmp_path).copy_into(embedding, ["Ça", "other"]) == 1
    assert embedding.tolist() == [[4, 0], [-2, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 1\na 1\n", "not complete"),
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1\nb x\n", "line 2"),
        ("", "not complete"),
    ],
)
def test_a_bad_file_of_vectors_is_named(text, message, tmp_path):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(nn.InputError, match=message):
        nn.WordVectors.load(tmp_path / "v.txt")


def test_analogies_and_agreement():
    vectors = nn.WordVectors(["man", "king", "woman", "queen", "tree"], np.array(
        [[1.0, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [-1, -1, 0]]
    ))  # fmt: skip
    assert vectors.analogy("man", "King", "woman", 1)[0][0] == "queen"
    ratings = [("man", "king", 1), ("man", "woman", 2), ("man", "tree", 2), ("man", "moon", 0)]
    assert vectors.agreement(ratings) == (pytest.approx(-(3**0.5) / 2), 3)
    with pytest.raises(nn.InputError, match="spelled like it: queen"):
        vectors.similar("quean")


@pytest.mark.parametrize("method", ["cbow", "skipgram", "counts"])
def test_the_scripts(method, script, tmp_path):
    lines = [" ".join(np.random.choice(KINDS[k % 3], 60)).title() + " !" for k in range(300)]
    (tmp_path / "text.txt").write_text("\n".join(lines))
    options = "--method", method, "--wordvec-size", 3, "--window", 2
    script("ch_words/train.py", "--data", "text.txt", *options, "--out", "run")
    assert len(nn.WordVectors.load("run").words) == 24

    found = script("ch_words/similar.py", "--model", "run", "Food1", "-n", 5).stdout.split()[1::2]
    assert len(found) == 5 and set(found) < set(KINDS[1])
    found = script("ch_words/analogy.py", "--model", "run", "food1", "food2", "place1").stdout
    assert found.split()[1] in KINDS[2]
    assert (tmp_path / script("ch_words/plot.py", "--model", "run").stdout.strip()).is_file()
    rows = "Ratings\nA;B;Score\nfood1;food2;9,5\nfood1;place1;1\n\nplace2;place3;9,5\nx;y;3\n"
    (tmp_path / "rated.csv").write_text(rows)
    scores = json.loads(
        script("ch_words/evaluate.py", "--model", "run", "--data", "rated.csv").stdout
    )
    assert scores["spearman"] > 0.8 and (scores["pairs"], scores["unknown"]) == (3, 1)
    (tmp_path / "rated.csv").write_text(rows.replace("9,5", "n/a", 1))
    refused = script("ch_words/evaluate.py", "--model", "run", "--data", "rated.csv", fails=True)
    assert "line 3: expected two words and a number" in refused.stderr
    assert "finished already" in script("ch_words/train.py", "--resume", "run").stdout
