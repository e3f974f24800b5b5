"""Find word vectors twice: by counting neighbours, and by guessing a word from its neighbours."""

import numpy as np

import scratchnn as nn

np.random.seed(0)

# Data: made-up sentences, in which words of one kind appear in the same places.
animals, foods = ["cat", "dog", "fox", "hen"], ["rice", "corn", "bread", "fish"]
places, pick = ["garden", "kitchen", "field", "barn"], np.random.choice
text = " ".join(
    f"the {pick(animals)} eats some {pick(foods)} today in a {pick(places)}." for _ in range(500)
)
corpus, word_to_id, id_to_word = nn.preprocess(text)
V, D = len(word_to_id), 8

# Counting: row i says how much more often than by chance each word stands next to word i.
counts = np.zeros((V, V))
for left, right in zip(corpus[:-1], corpus[1:], strict=True):
    counts[left, right] += 1
    counts[right, left] += 1
by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
ppmi = np.log2(np.maximum(counts / by_chance, 1))
U, S, _ = np.linalg.svd(ppmi)  # the first D columns keep the most of each row
nn.most_similar("cat", word_to_id, id_to_word, U[:, :D] * S[:D], top=4)

# Guessing (CBOW): h is the mean of the two neighbours' vectors. It should have a high score with
# the word between them, and low scores with K words drawn at random.
contexts, target = nn.create_contexts_target(corpus, window_size=1)
W_in, W_out = np.random.randn(2, V, D) * 0.1
N, K, LEARNING_RATE = 32, 5, 0.05
labels = np.array([1] + [0] * K)
for _step in range(1000):
    batch = np.random.randint(len(target), size=N)
    ids = np.column_stack([target[batch], np.random.choice(corpus, (N, K))])  # (N, 1 + K)

    h = W_in[contexts[batch]].mean(axis=1)  # (N, D)
    y = nn.sigmoid((h[:, None] * W_out[ids]).sum(axis=2))  # (N, 1 + K)

    dscores = (y - labels)[:, :, None]  # the gradient of the loss of a yes-or-no answer
    dh = (dscores * W_out[ids]).sum(axis=1)
    np.subtract.at(W_out, ids, LEARNING_RATE * dscores * h[:, None])  # `at` adds up repeated ids
    np.subtract.at(W_in, contexts[batch], LEARNING_RATE * dh[:, None] / 2)

nn.most_similar("cat", word_to_id, id_to_word, W_in, top=4)
