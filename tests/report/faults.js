// What a reader would find wrong with the page as it is laid out, as a list of sentences.
(leastPixels) => {
  const faults = [];
  const place = (element) => element.closest("section")?.querySelector("h2").textContent ?? "The opening";
  const pageWidth = document.documentElement.clientWidth;

  if (document.documentElement.scrollWidth > pageWidth) faults.push("The page scrolls sideways");
  for (const figure of document.querySelectorAll("figure")) {
    if (figure.scrollWidth > figure.clientWidth + 1) faults.push(`${place(figure)}: a table or figure is too wide`);
  }

  for (const cell of document.querySelectorAll("td, td small, th")) {
    for (const text of [...cell.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE)) {
      for (const found of text.data.matchAll(/(?<!\S)[-+*<(]?\d[\d,.]{0,16}(e[-+]\d+)?(?=[%);]?(\s|$))/g)) {
        const range = new Range();
        range.setStart(text, found.index);
        range.setEnd(text, found.index + found[0].length);
        const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
        if (lines.size > 1) faults.push(`${place(cell)}: ${found[0]} is broken across lines`);
      }
    }
  }

  // An image's labels cannot be reached, so a copy is set in the page at the same size.
  for (const image of document.images) {
    if (!image.naturalWidth) faults.push(`${place(image)}: an image does not load`);
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (letter) => letter.charCodeAt(0));
    const copy = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
    copy.style = `position: fixed; width: ${image.width}px; height: ${image.height}px`;
    document.body.append(copy);
    for (const [, id] of copy.outerHTML.matchAll(/(?:href="|url\()#(\w+)/g)) {
      if (!copy.getElementById(id)) faults.push(`${place(image)}: a panel lacks its marker or clipping path ${id}`);
    }
    const frame = copy.getBoundingClientRect();
    const scale = Math.min(frame.width / copy.viewBox.baseVal.width, frame.height / copy.viewBox.baseVal.height);
    const labels = [...copy.querySelectorAll("text")].filter((text) => text.textContent.trim());
    const upright = [];
    for (const label of labels) {
      const name = `${place(image)}: "${label.textContent}"`;
      const box = label.getBoundingClientRect();
      const pixels = parseFloat(getComputedStyle(label).fontSize) * scale;
      if (pixels < leastPixels) faults.push(`${name} is ${pixels.toFixed(1)} px high`);
      const outside = Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
      if (outside > 1) faults.push(`${name} is clipped`);
      // A box is taller than its letters, and a slanted label's is much larger.
      const { a, b } = label.getScreenCTM();
      if (Math.abs(a * b) > 0.01) continue;
      const [across, down] = Math.abs(a) > Math.abs(b) ? [0.5, 0.35 * pixels] : [0.35 * pixels, 0.5];
      for (const [other, own] of upright) {
        const wide = Math.min(box.right, own.right) - Math.max(box.left, own.left);
        const high = Math.min(box.bottom, own.bottom) - Math.max(box.top, own.top);
        if (wide > across && high > down) faults.push(`${name} covers "${other.textContent}"`);
      }
      upright.push([label, box]);
    }
    copy.remove();
  }
  return faults;
}
