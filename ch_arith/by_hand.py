"""Teach a network to add two-digit numbers, with nothing hidden but the layers."""

import numpy as np

import scratchnn as nn

np.random.seed(0)

# Data: "57+5" is read backwards, with its padding first. "_" starts the answer, "_62 ".
CHARACTERS = "0123456789+ _"
sums = [(a, b) for a in range(100) for b in range(100)]
questions = [f"{a}+{b}".ljust(5)[::-1] for a, b in sums]
answers = [f"_{a + b}".ljust(4) for a, b in sums]
xs, ts = (
    np.array([[CHARACTERS.index(c) for c in s] for s in side]) for side in (questions, answers)
)
test, train = np.split(np.random.permutation(len(sums)), [1000])

# Model: an encoder reads the question into h, and a decoder writes the answer from h.
V, D, H = len(CHARACTERS), 16, 128


def normal(rows: int, columns: int, std: float = 0) -> np.ndarray:
    return (np.random.randn(rows, columns) * (std or rows**-0.5)).astype("f")


read = nn.TimeEmbedding(normal(V, D, std=1))
encoder = nn.TimeLSTM(normal(D, 4 * H), normal(H, 4 * H), np.zeros(4 * H, "f"))
reread = nn.TimeEmbedding(normal(V, D, std=1))
decoder = nn.TimeLSTM(normal(D, 4 * H), normal(H, 4 * H), np.zeros(4 * H, "f"))
affine = nn.TimeAffine(normal(H, V), np.zeros(V, "f"))
softmax = nn.TimeSoftmaxWithLoss()

layers = [read, encoder, reread, decoder, affine]
params = [param for layer in layers for param in layer.params]
grads = [grad for layer in layers for grad in layer.grads]
optimizer = nn.Adam(0.01)


def forward(questions: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """Scores for the character after each of `so_far`, (N, T, V)."""
    hs = encoder.forward(read.forward(questions))  # (N, S, H)
    decoder.set_state(hs[:, -1])
    return affine.forward(decoder.forward(reread.forward(so_far)))


def backward() -> None:
    reread.backward(decoder.backward(affine.backward(softmax.backward())))
    dh, _ = decoder.dstate  # the gradient of the decoder's first h, which was the encoder's last
    read.backward(encoder.backward(None, dstate=[dh]))


def answer(questions: np.ndarray) -> np.ndarray:
    """Write the likeliest character, read it back, and go on."""
    written = np.full((len(questions), 1), CHARACTERS.index("_"))
    while written.shape[1] < ts.shape[1]:
        written = np.hstack([written, forward(questions, written)[:, -1:].argmax(axis=2)])
    return written


# Training: the decoder reads the true answer, one step behind what it has to predict.
EPOCHS = 20
for epoch in range(EPOCHS):
    optimizer.lr = 0.01 * (1 - epoch / EPOCHS)
    for rows in np.random.permutation(train).reshape(-1, 100):
        loss = softmax.forward(forward(xs[rows], ts[rows, :-1]), ts[rows, 1:])
        backward()
        nn.clip_grads(grads, 1.0)
        optimizer.update(params, grads)
    right = (answer(xs[test]) == ts[test]).all(axis=1).mean()
    print(f"epoch {epoch + 1:2} | loss {loss:.3f} | unseen sums right {right:.1%}")

for row, ids in zip(test, answer(xs[test[:5]]), strict=False):
    print(questions[row][::-1], "=", "".join(CHARACTERS[k] for k in ids[1:]))
