"""Applies the fixes of a SARIF log to their files, as an editor would."""
import json
import sys
from pathlib import Path
from urllib.parse import unquote, urljoin, urlparse

run = json.loads(Path(sys.argv[1]).read_bytes())["runs"][0]
for change in run["results"][0]["fixes"][0]["artifactChanges"]:
    place = change["artifactLocation"]
    uri = urljoin(run["originalUriBaseIds"][place["uriBaseId"]]["uri"], place["uri"])
    path = Path(unquote(urlparse(uri).path))
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    for replacement in reversed(change["replacements"]):
        region = replacement["deletedRegion"]
        row, column = region["startLine"] - 1, region["startColumn"] - 1
        before = "".join(lines[:row]) + lines[row][:column]
        assert len(before.encode()) == region["byteOffset"], region
        text = replacement["insertedContent"]["text"]
        lines[row] = lines[row][:column] + text + lines[row][column:]
    path.write_text("".join(lines), encoding="utf-8")
