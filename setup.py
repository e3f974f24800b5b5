"""Installs the chapters and dataset/ inside the one top-level package. See pyproject.toml too."""

from setuptools import find_packages, setup

FOLDERS = {"scratchnn.ch_arith": "ch_arith", "scratchnn.corpora": "dataset"}

setup(
    packages=[*find_packages(include=["scratchnn", "scratchnn.*"]), *FOLDERS],
    package_dir={"scratchnn": "scratchnn", **FOLDERS},
    package_data={"scratchnn": ["py.typed"], "scratchnn.pretrained": ["*.safetensors", "*.md"]},
)
