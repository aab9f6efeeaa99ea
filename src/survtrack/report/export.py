"""A report's figures and tables as files, for a manuscript."""

import re

from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text
from survtrack.report.blocks import Picture, Section, Table

_FOLDER = "paper/"


def export(sections: list[Section], methods: str, folder: OwnedFolder) -> None:
    files = {}
    captions = []
    for section in sections:
        stem = re.sub(r"[^a-z0-9]+", "-", section.title.lower()).strip("-")
        exported = [block for block in section.blocks if isinstance(block, Table | Picture)]
        for number, block in enumerate(exported, start=1):
            if isinstance(block, Picture):
                name = f"{stem}-{number}.svg"
                content = block.svg
            else:
                name = f"{stem}-{number}.csv"
                content = csv_text(block.frame.map(_on_one_line))
            files[_FOLDER + name] = content
            captions.append(f"{name}: {block.caption}\n")
    files[f"{_FOLDER}captions.txt"] = "\n".join(captions)
    files[f"{_FOLDER}methods.txt"] = methods + "\n"
    folder.remove(_FOLDER, keep=files)
    folder.offer(files, Sharing.ANYWHERE)


def _on_one_line(cell: object) -> str:
    main, _, detail = str(cell).partition("\n")
    return f"{main} ({detail})" if detail else main
