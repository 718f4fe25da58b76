"""Holds verdicts against the oracle, and prints the tables that a run ends with.

No assumption excuses a proof, since the host code shows every size and argument.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from findings import Truth
from programs import Program
from sync_test import summary, verifier


class Result(NamedTuple):
    program: Program
    truth: Truth
    answer: verifier.Answer

    @property
    def seed(self):
        return self.program.seed

    @property
    def complaint(self):
        """What is wrong with the verdict, or None."""
        if self.answer.verdict == "broken":
            return "broken"
        return {("unsafe", "proved"): "wrong proof",
                ("safe", "fault"): "false alarm"}.get((self.truth.group, self.answer.verdict))

    def describe(self):
        answer = self.answer
        comments = [f"verdict: {answer.verdict}", answer.reason,
                    *(f"assuming: {each}" for each in answer.assumptions), *answer.errors]
        return (annotated(self.program, self.truth)
                + "".join(f"// {line}\n" for line in comments if line))


def annotated(program, truth):
    return f"{program.source}// {program.family}, edit: {program.edit}\n// oracle: {truth}\n"


def _print_table(title, results, rows_of):
    rows = defaultdict(list)
    for result in results:
        for row in rows_of(result):
            rows[row].append(result)
    print(f"{title:28}" + "".join(f"{each:>9}" for each in (*summary.VERDICTS, "wrong", "mean ms")))
    for name, row in sorted(rows.items()):
        verdicts = Counter(result.answer.verdict for result in row)
        wrong = [str(result.seed) for result in row if result.complaint]
        mean = round(sum(result.answer.milliseconds for result in row) / len(row))
        cells = [*(verdicts[each] for each in summary.VERDICTS), len(wrong), mean]
        seeds = " ".join(wrong[:summary.SEEDS_SHOWN])
        print(f"{name:28}{''.join(f'{cell:9}' for cell in cells)}  {seeds}".rstrip())
    print()


def print_tables(results):
    """A kernel with faults of two kinds counts under each, and once under "unsafe"."""
    _print_table("oracle", results,
                 lambda r: [r.truth.group, *(f"unsafe: {kind}" for kind in r.truth.kinds)])
    _print_table("family", results, lambda r: [r.program.family])
    _print_table("edit", results, lambda r: [r.program.edit])
    for text, count in Counter(r.truth.text for r in results if r.truth.group == "unsure").items():
        print(f"{count:7}  unsure: {text}")
    summary.print_reasons(results)
