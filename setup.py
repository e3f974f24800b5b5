"""Installs the chapters and dataset/ inside the one top-level package. See pyproject.toml too."""

from setuptools import find_packages, setup

CHAPTERS = ["ch_words", "ch_arith", "ch_charlm", "ch_translate"]
FOLDERS = {f"scratchnn.{name}": name for name in CHAPTERS} | {"scratchnn.corpora": "dataset"}

setup(
    packages=[*find_packages(include=["scratchnn", "scratchnn.*"]), *FOLDERS],
    package_dir={"scratchnn": "scratchnn", **FOLDERS},
    package_data={
        "scratchnn": ["py.typed"],
        "scratchnn.ch_charlm": ["passage.txt"],
        "scratchnn.explorer": ["page.html"],
        "scratchnn.pretrained": ["*.safetensors", "*.md"],
        "scratchnn.corpora": ["haiku.txt", "syllables.txt", "catalogue.json", "README.md"],
    },
)
