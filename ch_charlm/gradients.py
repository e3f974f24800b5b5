"""Plot how much of the last step's gradient reaches each earlier step, in untrained layers.

Clipping scales the whole gradient by one factor. That tames an explosion, but it cannot bring
back a gradient that has vanished. Gates can.

example:
  python ch_charlm/gradients.py --steps 100 --keep-bias 0
"""

import numpy as np

import scratchnn as nn
from scratchnn.cli.script import new_parser, number, picture_name, script, start
from scratchnn.plots.figures import plot_gradients, unused_path

N, D, H = 16, 16, 64
MAX_NORM = 5.0


def gradient_sizes(
    kind: type[nn.TimeRecurrent], gain: float, keep_bias: float, T: int
) -> list[np.ndarray]:
    """The length of dx at 0, 1, 2, ... steps before the last: as it is, and after clipping."""
    width = {nn.TimeRNN: H, nn.TimeGRU: 3 * H, nn.TimeLSTM: 4 * H}[kind]
    Wx, Wh = np.random.randn(D, width) / D**0.5, gain * np.random.randn(H, width) / H**0.5
    b = np.zeros(width)
    b[:H] = {nn.TimeRNN: 0, nn.TimeGRU: -keep_bias, nn.TimeLSTM: keep_bias}[kind]  # z, or f
    layer = kind(nn.to_device(Wx), nn.to_device(Wh), nn.to_device(b))

    layer.forward(np.random.randn(N, T, D))
    dxs = layer.backward(None, dstate=[np.random.randn(N, H) / (N * H) ** 0.5])  # of length 1
    sizes = [np.linalg.norm(nn.to_cpu(dxs), axis=(0, 2))[::-1]]
    nn.clip_grads([*layer.grads, dxs], MAX_NORM)
    return [*sizes, np.linalg.norm(nn.to_cpu(dxs), axis=(0, 2))[::-1]]


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(device="cpu")
    parser.add_argument("--steps", type=number(int, 2, 501), default=60, help="(default: 60)")
    parser.add_argument(
        "--keep-bias",
        type=number(float, -20, 20),
        default=3.0,
        help="how far the gates lean towards keeping the state (default: 3)",
    )
    parser.add_argument(
        "--out", type=picture_name, metavar="FILE.png", help="(default: a new gradients.png)"
    )
    args = start(parser)

    cells = {"RNN": nn.TimeRNN, "GRU": nn.TimeGRU, "LSTM": nn.TimeLSTM}
    panels = {
        title: {
            name: gradient_sizes(kind, gain, args.keep_bias, args.steps)
            for name, kind in cells.items()
        }
        for title, gain in (("Wh at its usual size", 1), ("Wh four times as large", 4))
    }
    path = args.out or unused_path("gradients", ".png")
    plot_gradients(path, panels, f"clipped to {MAX_NORM:g}")
    print(path)


if __name__ == "__main__":
    main()
