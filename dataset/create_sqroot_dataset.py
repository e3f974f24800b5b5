"""Write the square roots of 0 to 49,999, to four significant digits, as question_answer lines.

example:
  python dataset/create_sqroot_dataset.py
  python ch_arith/train_seq2seq.py --data dataset/sqroot.txt --reverse --peeky --epochs 20
"""

import argparse
from pathlib import Path

from scratchnn.cli.script import script
from scratchnn.datasets.square_roots import LIMIT, square_root
from scratchnn.errors import InputError
from scratchnn.storage.atomic import write_atomically


@script
def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = Path(__file__).with_name("sqroot.txt")
    parser.add_argument("--out", type=Path, default=default, help="(default: dataset/sqroot.txt)")
    path = parser.parse_args().out

    content = "".join(f"{n:<5}_{square_root(n):<5}\n" for n in range(LIMIT)).encode()
    if path.exists() and path.read_bytes() != content:
        raise InputError(f"{path} already holds something else: remove it, or choose another --out")
    write_atomically(path, content)
    print(path)


if __name__ == "__main__":
    main()
