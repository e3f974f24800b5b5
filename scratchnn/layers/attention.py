"""Dot-product attention: at each step the decoder takes a weighted mean of the encoder's states."""

from scratchnn.backend import Array, in_order, matmul, to_device, xp
from scratchnn.layers.activations import softmax, softmax_backward
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import length_mask


class TimeAttention(Layer):
    """hs_enc (N, S, H) and hs_dec (N, T, H) -> contexts (N, T, H). For each sequence:

    weights  = softmax(hs_dec @ hs_enc.T)     (T, S)
    contexts = weights @ hs_enc               (T, H)
    """

    def forward(self, hs_enc: Array, hs_dec: Array, *, lengths: Array = None) -> Array:
        """With `lengths`, the encoder's padding gets a weight of exactly zero."""
        # These are products of one matrix per sequence, so each sequence is gathered in memory.
        hs_enc = in_order(self._take("hs_enc", hs_enc, "N", "S", "H"), "C")
        N, S, H = hs_enc.shape
        hs_dec = in_order(self._take("hs_dec", to_device(hs_dec, hs_enc.dtype), N, "T", H), "C")

        scores = matmul(hs_dec, hs_enc.swapaxes(1, 2))
        if lengths is None:
            weights = softmax(scores)
        else:
            present = length_mask(lengths, N, S)[:, None]  # (N, 1, S)
            weights = softmax(xp.where(present, scores, scores.dtype.type(-1e30)))
            weights *= present  # an empty sequence attends to nothing
        self.cache = hs_enc, hs_dec, weights
        return in_order(matmul(weights, hs_enc), "F")

    def backward(self, dout: Array) -> tuple[Array, Array]:
        hs_enc, hs_dec, weights = self._cached()
        dout = in_order(self._take("dout", to_device(dout, hs_dec.dtype), *hs_dec.shape), "C")
        dscores = softmax_backward(weights, matmul(dout, hs_enc.swapaxes(1, 2)))
        dhs_dec = matmul(dscores, hs_enc)
        dhs_enc = matmul(dscores.swapaxes(1, 2), hs_dec)  # through the scores ...
        dhs_enc += matmul(weights.swapaxes(1, 2), dout)  # ... and through the mean
        return in_order(dhs_enc, "F"), in_order(dhs_dec, "F")

    @property
    def attention_weights(self) -> list[Array]:
        """From the last forward pass: one (N, S) array for each decoder step."""
        return list(self._cached()[2].swapaxes(0, 1).copy())
