"""Check the true claims on seeded instances: claims_survey.py [N for each family] [FAMILY ...]."""

import sys
import time
from collections import Counter
from itertools import product
from pathlib import Path

import pandas as pd

from ocolt import verify

sys.path.insert(0, str(Path(__file__).parents[1]))
from theory.instances import FAMILIES, applicable, instance


def main(count=7, *families):
    frames, drawn = [], Counter()
    for family, seed in product(families or FAMILIES, range(int(count))):
        method, arguments, words = instance(family, seed)
        report = verify(method, **arguments)
        drawn.update(words[1:])
        frames.append(report.to_frame().loc[list(applicable(report))])
        if (frames[-1]["status"] != "holds").any():
            print(f"seed {seed} ({', '.join(words)}):\n{report}\n", flush=True)
    findings = pd.concat(frames)
    table = pd.crosstab(findings.index, findings["status"], rownames=["claim"])
    print(table.assign(tightest=findings.groupby("claim")["ratio"].max()).to_string())
    print(", ".join(f"{word}: {n}" for word, n in drawn.items()))
    print(f"{len(frames)} instances in {time.process_time():.0f} s of CPU")
    return int((findings["status"] != "holds").any())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
