"""The report of edge-calibrate."""

from pathlib import Path

import numpy as np

from limeline.model.folder import read_manifest
from limeline.model.goal import Goal
from limeline.model.kept_goal import goal_in_force
from limeline.model.manifest import Calibration, Manifest
from limeline.stills.heatmap import Heatmaps
from limeline_calibration.calibrate import Proposal
from limeline_calibration.report.page import Gallery, Report, Table
from limeline_calibration.report.parts import pictures, verdict_tables


def expectations(goal: Goal, calibration: Calibration) -> list[str]:
    lines = [f"Goal: {goal}.", f"Expected false rejects: {calibration.false_rejects} of good fruit like these."]
    if calibration.missed:
        lines.append(f"Expected misses: {calibration.missed} of defects like these.")
    else:
        lines.append("The miss rate is unknown until defects have been tried: see edge-calibrate --bad.")
    if calibration.origin.kind == "photos":
        lines.append("These figures hold for photos. For the belt they are an estimate, until you calibrate there.")
    return lines


def calibration_report(proposal: Proposal, illustrated: bool) -> Report:
    old, new = proposal.old.calibration, proposal.new.calibration
    limits, old_limits = proposal.limits(new), proposal.limits(old)
    good, bad, suspects = proposal.good, proposal.bad, proposal.suspects
    report = Report(f"Calibration {proposal.new.id}")
    report.lines = [
        f"Calibration {proposal.new.id}, from {len(good)} good fruit.",
        *expectations(proposal.goal.new, new),
    ]
    report.lines += proposal.trial.caveats(bad, new) if proposal.trial and bad else []
    if len(suspects) and not proposal.goal.new.min_max:
        report.lines.append(f"Warning: {len(suspects)} of the good fruit look bad, and did not set the thresholds.")
    if (rejected := np.mean(good.scores(old_limits) > 1)) > 0.3:
        report.lines.append(f"Warning: the old thresholds reject {rejected:.0%} of these. For other fruit, teach anew.")

    rows = [["", f"old {proposal.old.id}", f"new {proposal.new.id}"], ["rule", old.rule, new.rule]]
    rows.append(["good rejected", *(f"{np.mean(good.scores(each) > 1):.1%}" for each in (old_limits, limits))])
    if bad:
        rows.append(["defects missed", *(f"{np.mean(bad.scores(each) <= 1):.1%}" for each in (old_limits, limits))])
    before, after = (
        {f"{x.measure} {'at most' if x.side == 1 else 'at least'}": f"{x.threshold:.5g}" for x in each}
        for each in (old_limits, limits)
    )
    rows += [[name, before.get(name, "none"), after.get(name, "none")] for name in after | before]
    report.tables = [Table("Old against new, on these fruit", rows)]
    if illustrated:
        from limeline_calibration.report.charts import charts

        report.tables += verdict_tables(good.scores(limits), bad.scores(limits)) if bad else []
        report.charts = charts(good, bad, limits, old_limits)
        heatmaps = Heatmaps(proposal.old)
        if proposal.good_sample:
            shown = pictures(proposal.good_sample, good, limits, suspects, heatmaps)
            report.galleries.append(Gallery("Given as good, but they look bad", shown))
        for name, sample, figures in (
            ("Good fruit", proposal.good_sample, good),
            ("Defects", proposal.trial.defects if proposal.trial else None, bad),
        ):
            if sample and figures:
                nearest = np.argsort(np.abs(figures.scores(limits) - 1))
                shown = pictures(sample, figures, limits, nearest, heatmaps)
                report.galleries.append(Gallery(f"{name} nearest the threshold", shown))
    return report


def history_table(folder: Path) -> Table:
    rows = [["when", "what", "model", "rule", "fruit", "false rejects", "goal"]]
    history = read_manifest(folder).history
    for count, revision in enumerate(history, 1):
        calibration, origin = revision.calibration, revision.calibration.origin
        when, what = f"{revision.at.astimezone():%Y-%m-%d %H:%M:%S}", revision.action.replace("_", " ")
        rate = f"{calibration.false_rejects.expected:.1%}"
        goal = revision.goal or goal_in_force(Manifest(history=history[:count]))
        rows.append([when, what, revision.id, calibration.rule, f"{origin.fruit} ({origin.kind})", rate, str(goal)])
    return Table(f"History of {folder}; the last is in force", rows)
