"""The page's changes of the model: its thresholds, and teaching."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from limeline.model.folder import read_manifest
from limeline.model.goal import Goal
from limeline.records.queries import Records
from limeline.state import line_settings
from limeline_app.web.change import Answer, Change, Line, pinned_refusal, watching
from limeline_app.web.fruit import would_pass
from limeline_app.web.guard import Refused
from limeline_app.web.live import model_folder
from limeline_app.web.teach_process import Job
from limeline_calibration.by_hand import ALL
from limeline_calibration.calibrate import Proposal, apply, propose, undo
from limeline_calibration.line import LineRecipe
from limeline_calibration.sample import Sample
from limeline_calibration.whatif import what_if

_REPLAYED = 20_000  # enough for a steady figure, and quick enough to follow a finger
Rate = Annotated[float, Field(ge=1e-4, lt=0.5)]


class _Sensitivity(Change):
    rate: Rate
    clear_by_hand: bool = False  # or else the thresholds that were set by hand stay

    def propose(self, folder: Path) -> Proposal:
        return propose(folder, Goal(self.rate), typed={ALL: None} if self.clear_by_hand else None)


class WhatIfQuery(_Sensitivity):
    def make(self, line: Line) -> Answer:
        proposal = self.propose(model_folder(line.reading))
        with closing(Records()) as records:
            changes = what_if(records.replay(proposal.new, latest=_REPLAYED), proposal.new)
        return {
            "model": proposal.old.id,
            "false_rejects": proposal.new.calibration.false_rejects.model_dump(),
            "limits": [limit.model_dump() for limit in proposal.new.calibration.belt],
            **{name: getattr(changes, name) for name in ("fruit", "rejected", "would_reject")},
            **{name: len(getattr(changes, name)) for name in ("newly_rejected", "newly_accepted")},
        }


class Apply(_Sensitivity):
    model: str  # the one that the operator was looking at
    let_pass: str | None = None  # the key of the known defects that they have agreed to

    def make(self, line: Line) -> Answer:
        folder = _folder_of(self.model, line)
        return {"model": apply(self.propose(folder), self._confirm).id}

    def _confirm(self, passed: Sample) -> None:
        if (shown := would_pass(passed))["key"] != self.let_pass:
            message = f"This would pass {len(passed)} known defects. To agree, send their key as let_pass."
            raise Refused(409, "would_pass", message, passed=shown)


class RollBack(Change):
    model: str  # so that a second tap does not undo a second change

    def make(self, line: Line) -> Answer:
        model, passed = undo(_folder_of(self.model, line))
        return {"model": model.id, "passed": would_pass(passed) if passed else None}


class Teach(Change):
    all_good: Literal[True]
    fruit: int = Field(ge=Goal().fruit_needed, le=2000)
    recipe: str | None = None  # else the model in force is taught anew
    marked: bool = False

    def make(self, line: Line) -> None:
        live_view = watching(line)
        if live_view.pinned and self.recipe is not None:
            raise pinned_refusal()
        on = LineRecipe.of(live_view)
        typed = on.recipe if self.recipe is None else self.recipe
        recipe = None if live_view.pinned else line_settings.clean_name(typed)
        if self.recipe is not None and recipe in line_settings.list_recipes():
            raise Refused(409, "recipe_exists", f"There is a recipe {recipe!r}. Choose another name, or switch to it.")
        folder = line_settings.make_recipe_folder(recipe) if recipe else live_view.folder
        switch_to = recipe if self.recipe else None
        line.teaching.start(Job(folder=folder, fruit=self.fruit, marked=self.marked, on=on, switch_to=switch_to))


class AnswerTeach(Change):
    let_pass: str | None = None  # None cancels

    def make(self, line: Line) -> None:
        line.teaching.answer(self.let_pass)


def _folder_of(model_id: str, line: Line) -> Path:
    folder = model_folder(line.reading)
    if read_manifest(folder).history[-1].id != model_id:
        raise Refused(409, "model_changed", "The model has changed in the meantime. Look again.")
    return folder
