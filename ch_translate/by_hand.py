"""Teach a network with attention a scrap of French, with nothing hidden but the layers."""

import itertools

import numpy as np

import scratchnn as nn

np.random.seed(0)

# Data: French puts the colour after the noun, and makes it and the article agree with the noun.
WHO = {"I see": "je vois", "you want": "tu veux", "we have": "nous avons", "she likes": "elle aime"}
MASCULINE = {"truck": "camion", "book": "livre", "hat": "chapeau", "cat": "chat", "boat": "bateau"}
FEMININE = {"car": "voiture", "house": "maison", "door": "porte", "cup": "tasse", "dress": "robe"}
COLOURS = {"green": "vert", "black": "noir", "blue": "bleu", "grey": "gris", "": ""}
pairs = []
for who, noun, colour in itertools.product(WHO, MASCULINE | FEMININE, COLOURS):
    e = "e" if noun in FEMININE else ""
    thing = f"un{e} {(MASCULINE | FEMININE)[noun]} {COLOURS[colour] + e if colour else ''}"
    pairs.append((f"{who} a {colour} {noun}".split(), f"<s> {WHO[who]} {thing} </s>".split()))

words = sorted({word for pair in pairs for side in pair for word in side})
xs, ts = np.full((len(pairs), 5), -1), np.full((len(pairs), 7), -1)  # -1 is padding
for row, (english, french) in enumerate(pairs):
    xs[row, : len(english)] = [words.index(word) for word in english]
    ts[row, : len(french)] = [words.index(word) for word in french]
test, train = np.split(np.random.permutation(len(pairs)), [20])

# Model: at each step, the decoder's h asks attention for a mean of the encoder's hs.
V, H = len(words), 32


def normal(rows: int, columns: int) -> np.ndarray:
    return (np.random.randn(rows, columns) / rows**0.5).astype("f")


read, reread = nn.TimeEmbedding(5 * normal(V, H)), nn.TimeEmbedding(5 * normal(V, H))
encoder = nn.TimeLSTM(normal(H, 4 * H), normal(H, 4 * H), np.zeros(4 * H, "f"))
decoder = nn.TimeLSTM(normal(H, 4 * H), normal(H, 4 * H), np.zeros(4 * H, "f"))
attention, affine = nn.TimeAttention(), nn.TimeAffine(normal(2 * H, V), np.zeros(V, "f"))
softmax, optimizer = nn.TimeSoftmaxWithLoss(), nn.Adam(0.01)
params = [W for layer in (read, encoder, reread, decoder, affine) for W in layer.params]
grads = [dW for layer in (read, encoder, reread, decoder, affine) for dW in layer.grads]


def forward(english: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    lengths = nn.lengths_of(english)
    hs_enc = encoder.forward(read.forward(english), lengths=lengths)  # (N, S, H)
    hs_dec = decoder.forward(reread.forward(so_far))  # (N, T, H): it starts out knowing nothing
    contexts = attention.forward(hs_enc, hs_dec, lengths=lengths)  # (N, T, H)
    return affine.forward(nn.concatenate(contexts, hs_dec))  # (N, T, V)


def backward() -> None:
    dout = affine.backward(softmax.backward())
    dhs_enc, dhs_dec = attention.backward(dout[:, :, :H])
    reread.backward(decoder.backward(dhs_dec + dout[:, :, H:]))
    read.backward(encoder.backward(dhs_enc))


# Training
for epoch in range(1, 61):
    for rows in np.random.permutation(train).reshape(-1, 20):
        loss = softmax.forward(forward(xs[rows], ts[rows, :-1]), ts[rows, 1:])
        backward()
        nn.clip_grads(grads, 1.0)
        optimizer.update(params, grads)
    if epoch % 10 == 0:
        print(f"epoch {epoch} | loss {loss:.3f}")

# Unseen sentences. Beside each French word is the English word that it looked at most.
for row in test[:5]:
    written = [words.index("<s>")]
    while words[written[-1]] != "</s>" and len(written) < 10:
        written.append(int(forward(xs[[row]], np.array([written]))[0, -1].argmax()))
    looked_at = [pairs[row][0][weights.argmax()] for weights in attention.attention_weights]
    looks = zip(written[1:-1], looked_at, strict=False)
    print(*pairs[row][0], "->", *(f"{words[k]}({source})" for k, source in looks))
