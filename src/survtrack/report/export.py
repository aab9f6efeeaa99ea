"""A report's figures and tables as files, for a manuscript."""

import re
import shutil
from pathlib import Path

from survtrack.core.files import write_csv, write_whole
from survtrack.report.blocks import Picture, Section, Table


def export(sections: list[Section], methods: str, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    captions = []
    for section in sections:
        stem = re.sub(r"[^a-z0-9]+", "-", section.title.lower()).strip("-")
        for number, block in enumerate((b for b in section.blocks if isinstance(b, Table | Picture)), start=1):
            path = folder / f"{stem}-{number}.{'svg' if isinstance(block, Picture) else 'csv'}"
            if isinstance(block, Picture):
                write_whole(path, block.svg)
            else:
                write_csv(path, block.frame.map(_on_one_line))
            captions.append(f"{path.name}: {block.caption}\n")
    write_whole(folder / "captions.txt", "\n".join(captions))
    write_whole(folder / "methods.txt", methods + "\n")


def _on_one_line(cell: object) -> str:
    main, _, detail = str(cell).partition("\n")
    return f"{main} ({detail})" if detail else main
