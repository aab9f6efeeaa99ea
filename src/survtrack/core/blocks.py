"""A block is one kind of omics, such as expression or protein. It imports nothing heavy, since `--help` loads it."""

from collections.abc import Mapping

# The block of a matrix that was given no name.
UNNAMED = "omics"
CLINICAL = "clinical"

Blocks = Mapping[str, tuple[str, ...]]


def column_name(block: str, feature: str) -> str:
    """One gene may be measured in several blocks, so a named block's columns carry its name, as in rna:TP53."""
    return feature if block == UNNAMED else f"{block}:{feature}"


def feature_name(block: str, column: str) -> str:
    return column.removeprefix(column_name(block, ""))


def of_block[T](setting: T | Mapping[str, T], block: str, default: T) -> T:
    """A setting is one value for every block, or a value for each of some."""
    return setting.get(block, default) if isinstance(setting, Mapping) else setting


def in_block(block: str) -> str:
    """Words that tell in a message which block is meant, where it has a name."""
    return "" if block == UNNAMED else f" in block {block}"
