"""check-links.py PAGE...: every relative link must name a file, and a heading of it."""
import re
import sys
from pathlib import Path


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", prose(page))}


def broken_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page}: {path}#{anchor}"


if __name__ == "__main__":
    sys.exit("\n".join(link for name in sys.argv[1:] for link in broken_links(Path(name))) or 0)
