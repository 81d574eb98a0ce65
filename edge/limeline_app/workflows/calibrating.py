"""Puts edge-calibrate together: the sample, the goal, the report and the change."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

from limeline.config.load import load_config
from limeline.config.vision import SegmenterName
from limeline.model.folder import load_model
from limeline.records.queries import Records
from limeline.runtime.model_reloader import belt_of
from limeline.state.line_settings import clean_name
from limeline_app.terminal.confirm import agree, defects_confirmer, show
from limeline_app.terminal.output import progress
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.calibrate import apply, propose
from limeline_calibration.line import marked, next_fruit, with_marked
from limeline_calibration.report.calibration import calibration_report
from limeline_calibration.thresholds import Goal
from limeline_calibration.whatif import what_if

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CalibrateOptions:
    good: Path | None
    next_fruit: int | None
    bad: Path | None
    marked: bool
    false_reject_rate: float | None
    catch: float | None
    miss_cost: float | None
    defect_share: float
    min_max: bool
    by_hand: tuple[str, ...]
    report: Path | None
    what_if: bool
    lot: str | None
    segmenter: SegmenterName | None
    config: Path | None
    yes: bool

    @property
    def goals(self) -> int:
        return sum(map(bool, (self.false_reject_rate, self.catch, self.miss_cost, self.min_max, self.by_hand)))

    @property
    def changes(self) -> bool:
        return bool(self.goals or self.good or self.next_fruit or self.bad or self.marked)

    def goal(self) -> Goal:
        if not self.changes:
            raise click.UsageError("Give good fruit with --good or --next, or a goal such as --false-reject-rate 2%")
        if self.goals > 1 or (self.good and self.next_fruit):
            raise click.UsageError("Give one goal, and one of --good and --next")
        if self.lot and not self.what_if:
            raise click.UsageError("--lot goes with --what-if")
        try:
            typed = {name.strip(): float(value) for name, value in (text.split("=") for text in self.by_hand)}
        except ValueError as error:
            raise click.UsageError("Write --threshold as a test and a number, such as log_density=-680.5") from error
        return Goal(self.false_reject_rate, self.catch, self.miss_cost, self.min_max, typed, self.defect_share)


def calibrate(folder: Path, options: CalibrateOptions) -> None:
    goal, old, config = options.goal(), load_model(folder), load_config(options.config)
    origin = old.calibration.origin
    segmenter = options.segmenter or (origin.segmenter if origin.kind == "belt" else "belt")
    gather = Gatherer(config, segmenter, belt_of(old), progress)
    good, bad = (gather(path) if path else None for path in (options.good, options.bad))
    if options.next_fruit:
        goal.require(options.next_fruit)
        agree(f"Are the next {options.next_fruit} fruit on the line all sorted, good fruit?", options.yes)
        good = next_fruit(options.next_fruit, progress)
    if options.marked:
        good, bad = with_marked(folder, good, bad)
    proposal = propose(folder, goal, good, bad, progress)
    report = calibration_report(proposal, illustrated=bool(options.report))
    if good and len(proposal.suspects) and not goal.min_max:
        suspects = good.only(proposal.suspects)
        log.warning(
            "These look bad: %s. %s shows them.",
            ", ".join(suspects.names[:10]),
            show(suspects, folder / "suspects.png"),
        )
    if options.what_if:
        with closing(Records()) as records:
            changes = what_if(records.replay(proposal.new, options.lot and clean_name(options.lot)), proposal.new)
        report.lines += [str(changes), "Nothing was changed: leave out --what-if to put this in force."]
    if options.report:
        report.write(options.report)
    click.echo(report)
    if not options.what_if:
        model = apply(proposal, defects_confirmer(folder, options.yes), marked(folder, "bad"))
        click.echo(f"\nModel {model.id} is in force.")
