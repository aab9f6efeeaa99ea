"""Opens a page as its readers do: offline, on a laptop, on a phone and on paper."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

# The medium, its width, and the least height of a figure's label, in pixels. A4 less its margins is 688 wide.
VIEWS = {"laptop": ("screen", 1280, 9), "phone": ("screen", 390, 9), "paper": ("print", 688, 7.5)}
FAULTS = Path(__file__).with_name("faults.js").read_text()
SECTIONS = """sections => sections.map(section => [
    section.querySelector("h2").innerText,
    section.innerText,
    [...section.querySelectorAll("table")].map(table => [...table.rows].map(row => [...row.cells].map(
        cell => [...cell.childNodes].map(part => part.textContent).join("\\n")
    ))),
])"""


@dataclass(frozen=True)
class Page:
    """`faults` are errors, requests, sections that failed, and all that is cut, covered or too small in any view.

    `texts` and `tables` are by the section's title.
    """

    faults: list[str]
    texts: dict[str, str]
    tables: dict[str, list[pd.DataFrame]]


def read_page(browser, path, fill=lambda page: None):
    address = Path(path).resolve().as_uri()
    faults = []
    requests = []
    with browser.new_page(offline=True) as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        fill(page)
        sections = page.locator("section").evaluate_all(SECTIONS)
        for view, (media, width, least_pixels) in VIEWS.items():
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            faults += [f"{view}: {fault}" for fault in page.evaluate(FAULTS, least_pixels)]
    faults += [url for url in requests if url != address and not url.startswith("data:")]
    faults += [text for _, text, _ in sections if "could not be drawn" in text]
    texts = {title: text for title, text, _ in sections}
    tables = {title: [pd.DataFrame(rows[1:], columns=rows[0]) for rows in own] for title, _, own in sections}
    return Page(faults, texts, tables)
