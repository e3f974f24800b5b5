"""Train the LoRA adapter that ships, with which a chat model writes haiku on a subject.

The poems have no subjects, so we take a word or a phrase from each poem and call that its subject.

example:
  python ch_charlm/train_haiku_adapter.py --data dataset/haiku.txt dataset/more_haiku.txt
"""

import random
from collections import Counter
from typing import Any

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.run_folder import new_run_folder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.layers.indices import PADDING
from scratchnn.pipelines.chat import USUAL_MODEL
from scratchnn.pipelines.haiku_subject import heading
from scratchnn.text.poems import WORD, Poems, split_poems

RANK = 6
HELD_OUT = 200  # poems
COMMON = 60  # the commonest words, such as "the" and "my", are not subjects


def subject_of(poem: str, counts: Counter[str], common: set[str]) -> str:
    """One of the poem's three rarest words. Half of the time, it comes with the words before it."""
    word = random.choice(sorted(dict.fromkeys(WORD.findall(poem)), key=counts.__getitem__)[:3])
    line = next(words for words in map(WORD.findall, poem.split("\n")) if word in words)
    start = stop = line.index(word)
    if random.random() < 0.5:
        while stop + 1 < len(line) and line[stop + 1] not in common:
            stop += 1
        while start > 0 and line[start] not in common:
            start -= 1
    return " ".join(line[start : stop + 1])


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", nargs="+", required=True, metavar="FILE", help="files of poems")
    parser.add_argument("--out", metavar="DIR", help="(default: a new folder under runs/)")
    args = start(parser)
    random.seed(args.seed)

    text = joined(read_corpus(args.data))
    if len(poems := split_poems(text)) < 2 * HELD_OUT:
        raise nn.InputError(f"give {2 * HELD_OUT} poems or more, with a blank line after each")
    random.shuffle(poems)
    counts = Counter(WORD.findall(text))
    common = {word for word, _ in counts.most_common(COMMON)}

    writer: Any = options.open_model(USUAL_MODEL, nn.Writer)
    writer.poems = Poems.of(text)
    xs, ts = [], []
    for poem in poems:
        prompt = heading(subject_of(poem, counts, common))
        ids = writer.tokenizer.encode(f"{prompt}{poem}\n\n").tolist()
        given = len(writer.tokenizer.encode(prompt))
        xs.append(ids[:-1])
        ts.append([PADDING] * (given - 1) + ids[given:])  # the loss is on the poem alone
    x, t = nn.pad(xs), nn.pad(ts)

    folder = new_run_folder(args.out, "haiku-adapter")
    nn.Trainer(writer.model.add_lora(RANK), nn.AdamW(0.002)).fit(
        x[HELD_OUT:],
        t[HELD_OUT:],
        max_epoch=1,
        batch_tokens=400,
        max_grad=1.0,
        schedule=nn.linear_schedule(),
        valid=(x[:HELD_OUT], t[:HELD_OUT]),
    )
    nn.save(writer, folder / "model.safetensors", half=True)


if __name__ == "__main__":
    main()
