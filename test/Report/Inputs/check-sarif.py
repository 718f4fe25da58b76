"""check-sarif.py FILE: checks what GitHub's code scanning requires of a SARIF file."""
import json
import sys

with open(sys.argv[1], encoding="utf-8") as text:
    log = json.load(text)
assert log["version"] == "2.1.0" and log["$schema"] and log["runs"]
for run in log["runs"]:
    driver = run["tool"]["driver"]
    assert driver["name"] and driver["version"] and driver["semanticVersion"]
    ids = [rule["id"] for rule in driver["rules"]]
    assert len(ids) == len(set(ids))
    for rule in driver["rules"]:
        for field in ("shortDescription", "fullDescription"):
            assert 0 < len(rule[field]["text"]) <= 1024
        assert rule["help"]["text"]
        assert rule["defaultConfiguration"]["level"] in ("note", "warning", "error")
    for result in run["results"]:
        assert ids[result["ruleIndex"]] == result["ruleId"]
        assert result["message"]["text"] and result["partialFingerprints"]
        assert not result["suppressions"], "GitHub would keep a suppressed result open"
        assert 1 <= len(result["locations"]) <= 10
        related = result.get("relatedLocations", [])
        assert len({each["id"] for each in related}) == len(related)
        for location in result["locations"] + related:
            place = location["physicalLocation"]
            assert place["artifactLocation"]["uri"] and place["region"]["startLine"] >= 1
