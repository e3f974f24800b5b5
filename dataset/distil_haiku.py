"""Let a large model write many haiku, and keep the best for a small model to learn from.

example:
  python dataset/distil_haiku.py --model runs/poet --drafts 20000 --out distilled.txt
"""

from pathlib import Path

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.decoding.sampling import Sampler
from scratchnn.notices import notify
from scratchnn.pipelines.haiku import TEMPERATURE, drafts
from scratchnn.pipelines.haiku_choice import merit

BATCH = 128


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--model", required=True, help="one that was trained on poems")
    parser.add_argument("--drafts", type=options.COUNT, default=20_000, help="(default: 20,000)")
    parser.add_argument("--keep", type=options.SHARE, default=0.25, help="(default: 0.25)")
    parser.add_argument("--out", type=Path, required=True, help="a new file")
    args = start(parser)

    writer = options.open_model(args.model, nn.Writer)
    sampler = Sampler(len(writer.tokenizer), temperature=TEMPERATURE, seed=args.seed)
    batches = drafts(writer, BATCH, sampler)
    with args.out.open("x", encoding="utf-8") as file:
        for done in range(0, args.drafts, BATCH):
            ranked = sorted(next(batches), key=lambda draft: -merit(draft, writer))
            file.writelines(f"{draft.text}\n\n" for draft in ranked[: round(args.keep * BATCH)])
            file.flush()
            notify(f"{done + BATCH:,} drafts | {' / '.join(ranked[0].text.splitlines())}")


if __name__ == "__main__":
    main()
