"""The tables that a run ends with."""

import re
from collections import Counter, defaultdict

VERDICTS = ("proved", "fault", "unknown", "broken")
COMPLAINTS = ("wrong proof", "false alarm", "broken")
SEEDS_SHOWN, REASONS_SHOWN = 3, 10


def print_findings(results):
    counts = Counter((result.family, result.truth.kind) for result in results)
    for (family, kind), count in sorted(counts.items()):
        print(f"{family:9}{kind:20}{count:7}")


def print_verdicts(results):
    counts = Counter((r.family, r.truth.group, r.answer.verdict) for r in results)
    print(f"{'oracle':16}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    for family, truth in sorted({key[:2] for key in counts}):
        cells = "".join(f"{counts[family, truth, verdict]:9}" for verdict in VERDICTS)
        print(f"{family:9}{truth:7}{cells}")


def print_features(results):
    """A kernel counts under each of its features, so a wrong verdict shows in several rows."""
    rows = defaultdict(list)
    for result in results:
        for feature in set(result.features) if result.family == "mixed" else [result.family]:
            rows[feature].append(result)
    print(f"\n{'feature':22}{'kernels':>8}{'faulty':>7}{'unknown':>8}{'mean ms':>8}"
          + "".join(f"{complaint:>12}" for complaint in COMPLAINTS) + "  shortest wrong seeds")
    for feature, row in sorted(rows.items()):
        wrong = sorted((r for r in row if r.complaint), key=lambda r: len(r.source))
        faulty = sum(r.truth.group == "faulty" for r in row)
        unknown = sum(r.answer.verdict == "unknown" for r in row)
        mean = sum(r.answer.milliseconds for r in row) / len(row)
        cells = "".join(f"{sum(r.complaint == each for r in wrong):12}" for each in COMPLAINTS)
        seeds = " ".join(str(r.seed) for r in wrong[:SEEDS_SHOWN])
        print(f"{feature:22}{len(row):8}{faulty:7}{unknown:8}{mean:8.0f}{cells}  {seeds}".rstrip())


def print_reasons(results):
    """Reasons that differ only in their numbers and names count as one."""
    seeds = defaultdict(list)
    for result in results:
        if result.answer.verdict == "unknown":
            reason = re.sub(r"\d+", "N", re.sub(r"\S+\.cu\b|'[^']*'", "X", result.answer.reason))
            seeds[reason or "no reason given"].append(str(result.seed))
    if seeds:
        print("\ncommonest reasons for unknown:")
    for reason in sorted(seeds, key=lambda key: -len(seeds[key]))[:REASONS_SHOWN]:
        print(f"{len(seeds[reason]):7}  {reason} (seeds {', '.join(seeds[reason][:SEEDS_SHOWN])})")
