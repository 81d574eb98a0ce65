"""Puts edge-calibrate together: the sample, the goal, the report and the change."""

import logging
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import click

from limeline.config.load import load_config
from limeline.config.vision import SegmenterName
from limeline.errors import InputError
from limeline.model.folder import load_model
from limeline.model.goal import Goal, require_fruit
from limeline.model.kept_goal import read_goal
from limeline.records.queries import Records
from limeline.state.line_settings import clean_name, list_recipes, recipe_folder
from limeline_app.terminal.confirm import agree, defects_confirmer, show, warn_of_passed
from limeline_app.terminal.output import progress
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.by_hand import Typed, retype
from limeline_calibration.calibrate import apply, only_typed, propose, undo
from limeline_calibration.line import LineRecipe, line_recipe, next_fruit, require_marks, with_marked
from limeline_calibration.report.calibration import calibration_report
from limeline_calibration.sample import Sample
from limeline_calibration.trial import kept_defects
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
    defect_share: float | None
    min_max: bool
    by_hand: tuple[str, ...]
    cleared: tuple[str, ...]
    report: Path | None
    what_if: bool
    lot: str | None
    segmenter: SegmenterName | None
    config: Path | None
    yes: bool

    @property
    def rules(self) -> int:
        return sum(map(bool, (self.false_reject_rate, self.catch, self.miss_cost, self.min_max)))

    @property
    def changes(self) -> bool:
        goal = self.rules or self.defect_share or self.by_hand or self.cleared
        return bool(goal or self.good or self.next_fruit or self.bad or self.marked)

    def check(self) -> None:
        if not self.changes:
            raise click.UsageError("Give good fruit with --good or --next, or a goal such as --false-reject-rate 2%")
        if self.rules > 1:
            raise click.UsageError("Give one of --false-reject-rate, --catch, --miss-cost and --min-max")
        if self.good and self.next_fruit:
            raise click.UsageError("Give one of --good and --next")
        if self.lot and not self.what_if:
            raise click.UsageError("--lot goes with --what-if")

    def rule(self, kept: Goal) -> Goal | None:
        """None keeps the model's."""
        share = self.defect_share or kept.defect_share
        if self.rules:
            rule = Goal(self.false_reject_rate, self.catch, self.miss_cost, self.min_max)
            return replace(rule, defect_share=share) if self.miss_cost else rule
        return replace(kept.rule, defect_share=share) if self.defect_share and kept.miss_cost else None

    def typed(self) -> Typed:
        try:
            typed = {name.strip(): float(value) for name, value in (text.split("=") for text in self.by_hand)}
        except ValueError as error:
            raise click.UsageError("Write --threshold as a test and a number, such as log_density=-680.5") from error
        return {**dict.fromkeys(name.strip() for name in self.cleared), **typed}


def calibrate(folder: Path, options: CalibrateOptions) -> None:
    options.check()
    typed, old, kept = options.typed(), load_model(folder), read_goal(folder)
    rule = options.rule(kept)
    retype(kept.by_hand, typed, old.calibration.belt)  # a mistyped test is refused before any fruit is collected
    if options.marked:
        require_marks(folder)
    gather = Gatherer.for_model(old, load_config(options.config), options.segmenter, progress)
    good, bad = (gather(path) if path else None for path in (options.good, options.bad))
    if options.next_fruit:
        require_fruit(options.next_fruit, None if only_typed(rule, typed) else rule or kept)
        good = _from_the_line(folder, options.next_fruit, options.yes)
    if options.marked:
        if bad is None and (rule or kept).needs_defects:
            bad = kept_defects(folder)  # a few marks join the goal's defects, and do not replace them
        good, bad = with_marked(folder, "good", good), with_marked(folder, "bad", bad)
    proposal = propose(folder, rule, good, bad, progress, typed)
    report = calibration_report(proposal, illustrated=bool(options.report))
    if good and len(proposal.suspects) and not proposal.goal.new.min_max:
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
        model = apply(proposal, defects_confirmer(folder, options.yes))
        click.echo(f"\nModel {model.id} is in force.")


def roll_back(folder: Path) -> None:
    model, passed = undo(folder)
    if passed:
        warn_of_passed(folder, passed)
    click.echo(f"Rolled back to {model.id}.\nGoal: {read_goal(folder)}.")


def _from_the_line(folder: Path, count: int, yes: bool) -> Sample:
    on = line_recipe()  # before the question, since the answer is about this recipe's fruit
    _require_own_fruit(folder, on)
    agree(f"Are the next {count} fruit on the line all sorted, good fruit?", yes)
    return next_fruit(count, on, progress)


def _require_own_fruit(folder: Path, on: LineRecipe) -> None:
    """A folder that is no recipe may take any line's fruit: naming it is all that says what it is for."""
    recipes = {recipe_folder(name).resolve(): name for name in list_recipes()}
    if (name := recipes.get(folder.resolve())) and on.folder != folder.resolve():
        other = f"the recipe {recipes[on.folder]!r}" if on.folder in recipes else f"the model in {on.folder}"
        raise InputError(
            f"The line is on {other}, so its fruit cannot calibrate the recipe {name!r}. "
            "Switch it with edge-line --recipe, or name its model with --recipe or --model."
        )
