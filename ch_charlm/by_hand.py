"""Teach a network to spell its way through haiku, with nothing hidden but the layers."""

import numpy as np

import scratchnn as nn
from scratchnn.pretrained import HAIKU_TEXT

np.random.seed(0)

# Data: the text is cut into N rows, and each batch is the next T characters of every row.
text = HAIKU_TEXT.read_text("utf-8")
characters = sorted(set(text))
ids = np.array([characters.index(c) for c in text])
N, T = 32, 32
train, unseen = ids[:-3000], ids[-3000:]
rows = train[: len(train) // N * N].reshape(N, -1)

# Model: a vector for each character, an LSTM that reads them, and scores for the next one.
V, D, H = len(characters), 32, 192


def normal(rows: int, columns: int, std: float = 0) -> np.ndarray:
    return (np.random.randn(rows, columns) * (std or rows**-0.5)).astype("f")


lstm = nn.TimeLSTM(normal(D, 4 * H), normal(H, 4 * H), np.zeros(4 * H, "f"), stateful=True)
dropout = nn.TimeDropout(0.3)
layers: list = [
    nn.TimeEmbedding(normal(V, D, std=1)),
    lstm,
    dropout,
    nn.TimeAffine(normal(H, V), np.zeros(V, "f")),
]
softmax = nn.TimeSoftmaxWithLoss()

params = [param for layer in layers for param in layer.params]
grads = [grad for layer in layers for grad in layer.grads]
optimizer = nn.Adam(0.01)


def forward(xs: np.ndarray) -> np.ndarray:
    """(N, T) ids -> scores for the character after each, (N, T, V)."""
    for layer in layers:
        xs = layer.forward(xs)
    return xs


def backward() -> None:
    dout = softmax.backward()
    for layer in reversed(layers):
        dout = layer.backward(dout)


# Training: the target is the input, one character on. The state flows on from batch to batch.
EPOCHS = 12
for epoch in range(EPOCHS):
    optimizer.lr, dropout.train_flg = 0.01 * (1 - epoch / EPOCHS), True
    for t in range(0, rows.shape[1] - T, T):
        loss = softmax.forward(forward(rows[:, t : t + T]), rows[:, t + 1 : t + T + 1])
        backward()
        nn.clip_grads(grads, 1.0)
        optimizer.update(params, grads)

    dropout.train_flg = False
    lstm.reset_state()
    held_out = softmax.forward(forward(unseen[None, :-1]), unseen[None, 1:])
    lstm.reset_state()
    print(f"epoch {epoch + 1:2} | loss {loss:.3f} | on unseen poems {held_out:.3f}")

# Writing: draw a character with the chances that the model gives, feed it back, and go on.
TEMPERATURE = 0.6
written = [characters.index("\n")]
for _ in range(280):
    scores = forward(np.array([written[-1:]]))[0, 0]
    written.append(np.random.choice(V, p=nn.softmax(scores / TEMPERATURE)))
print("".join(characters[k] for k in written))
