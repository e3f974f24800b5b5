"""Write syllables.txt from the CMU Pronouncing Dictionary (github.com/cmusphinx/cmudict).

example:
  python dataset/create_syllables.py cmudict/cmudict.dict cmudict/LICENSE
"""

import re
import textwrap
from pathlib import Path

from scratchnn.cli.script import new_parser, script


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("dictionary", type=Path)
    parser.add_argument("licence", type=Path)
    args = parser.parse_args()

    by_count: dict[int, list[str]] = {}
    for line in args.dictionary.read_text("utf-8").splitlines():
        word, *sounds = line.partition("#")[0].split()
        count = sum(sound[-1].isdigit() for sound in sounds)  # each vowel carries a stress mark
        if 1 <= count <= 7 and re.fullmatch(r"[a-z]+('[a-z]+)*", word):  # not word(2), word(3)
            by_count.setdefault(count, []).append(word)

    notice = "A number of syllables, then words that have it. From the CMU Pronouncing Dictionary:"
    lines = [f"# {line}".strip() for line in [notice, "", *args.licence.read_text().splitlines()]]
    for count, words in sorted(by_count.items()):
        lines += [f"{count} {line}" for line in textwrap.wrap(" ".join(words), 400)]
    Path(__file__).with_name("syllables.txt").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
