"""Opens a page as its readers do: offline, on a laptop, on a phone and on paper."""

from pathlib import Path

# The medium, its width, and the least height of a figure's label, in pixels. A4 less its margins is 688 wide, and
# 8 pixels are 6 points.
VIEWS = {"laptop": ("screen", 1280, 9), "phone": ("screen", 390, 9), "paper": ("print", 688, 7.5)}
FAULTS = Path(__file__).with_name("faults.js").read_text()


def faults_of(browser, path):
    """Errors, requests, sections that failed, and all that is cut, covered or too small in any view."""
    address = Path(path).resolve().as_uri()
    faults = []
    with browser.new_page(offline=True) as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        faults += page.get_by_text("could not be drawn").all_inner_texts()
        for view, (media, width, least_pixels) in VIEWS.items():
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            faults += [f"{view}: {fault}" for fault in page.evaluate(FAULTS, least_pixels)]
    return faults + [url for url in requests if url != address and not url.startswith("data:")]
