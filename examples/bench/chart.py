#!/usr/bin/env python3
"""Draw the figures that `compare.py --json` wrote, at their highest thread count. Needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

SUBJECT = "fuseline"
FLOOR = "hand"
GOAL = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    lines = json.loads(args.figures.read_text())
    threads = max(line["threads"] for line in lines)
    rates: dict[str, dict[str, float]] = {}
    for line in lines:
        if line["threads"] == threads and line["engine"] != FLOOR:
            rates.setdefault(line["job"], {})[line["engine"]] = line["rows"] / line["seconds"] / 1e6

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": SUBJECT, "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 1.1 + 0.33 * len(rates)), layout="constrained")
    for job, engines in reversed(rates.items()):
        ours = engines.pop(SUBJECT)
        if not engines:
            continue
        peer = max(engines, key=lambda engine: engines[engine])
        ratio = ours / engines[peer]
        bar = axes.barh(job, ratio, height=0.65, color="#2a6fb0")
        axes.bar_label(bar, [f"{ratio:.2f}×"], padding=-38, color="white", weight="bold")
        axes.annotate(
            f"{ours:.0f} against {engines[peer]:.0f} ({peer})",
            (1.01, job),
            xycoords=("axes fraction", "data"),
            va="center",
        )
    axes.axvline(1, color="black", linewidth=1, zorder=0)
    axes.axvline(GOAL, color="grey", linewidth=1, linestyle=":", zorder=0)
    axes.set_title(f"Fuseline against the fastest peer, {threads} threads", loc="left")
    axes.set_xlabel("speed, where the peer is 1; on the right, million rows per second")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
