"""The page's changes of lot, recipe and lanes."""

from limeline.state import line_settings
from limeline_app.web.change import Change, Line, pinned_refusal
from limeline_app.web.live import followed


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
    edges_px: list[float] | None

    def make(self, line: Line) -> None:
        line_settings.set_lanes(self.edges_px)
