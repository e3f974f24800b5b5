"""Where the small corpora that ship are to be found."""

from pathlib import Path


def corpus_path(name: str) -> Path:
    """A file of dataset/, which a wheel installs as scratchnn/corpora/."""
    package = Path(__file__).parent
    return (
        package / "corpora" if (package / "corpora").is_dir() else package.parent / "dataset"
    ) / name
