"""The page's changes of lot, recipe and lanes."""

from pydantic import PositiveFloat

from limeline.state import line_settings
from limeline.state.framing import Framing
from limeline_app.web.change import Change, Line, pinned_refusal, watching
from limeline_app.web.guard import Refused
from limeline_app.web.live import followed
from limeline_app.workflows import drawing_lanes


class Lot(Change):
    name: str

    def make(self, line: Line) -> None:
        line_settings.start_lot(self.name)


class Recipe(Change):
    name: str

    def make(self, line: Line) -> None:
        line.teaching.require_idle()  # or the next recipe's fruit would teach this one
        if (live_view := followed(line.reading)) and live_view.pinned:
            raise pinned_refusal()
        line_settings.switch_recipe(self.name)


class Lanes(Change):
    edges_px: list[PositiveFloat] | None  # None goes back to the configuration's
    drawn_on: Framing | None = None  # else the picture as it is now

    def make(self, line: Line) -> None:
        try:
            if self.edges_px is None:
                drawing_lanes.reset_lanes(line.config)
            else:
                drawing_lanes.draw_lanes(self.edges_px, self._framing(line), line.config)
        except drawing_lanes.ValvesDisagree as error:
            raise Refused(409, "valves_disagree", str(error)) from error
        except drawing_lanes.BeltUnknown as error:
            raise Refused(409, "belt_unknown", str(error)) from error

    def _framing(self, line: Line) -> Framing:
        framing = drawing_lanes.require_framing(watching(line))
        if self.drawn_on not in (None, framing):
            raise Refused(409, "picture_changed", "The picture has changed since those lanes were drawn. Draw again.")
        return framing
