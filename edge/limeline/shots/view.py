"""The length of belt that vision watches, as offsets downstream of the middle of the picture."""

from dataclasses import dataclass

from limeline.messages import Status

_ROOM_LEFT = 1 / 11  # of a whole fruit's path, when the last of its evenly spread views falls due
_STEP_S = 1 / 30  # vision skips the frames of a faster camera


@dataclass(frozen=True)
class View:
    length_px: float
    middle_px: float  # not 0 if line.region is off centre
    fruit_px: float  # the usual one, as it was learnt with the belt

    @classmethod
    def of(cls, status: Status) -> "View | None":
        if not (status.view_px and status.fruit_px):
            return None
        return cls(status.view_px, status.view_offset_px, status.fruit_px)

    @property
    def entry_px(self) -> float:
        """Where a fruit's centre is as it first shows."""
        return self.middle_px - (self.length_px + self.fruit_px) / 2

    @property
    def exit_px(self) -> float:
        """Where a fruit's centre is as it last shows."""
        return self.middle_px + (self.length_px + self.fruit_px) / 2

    def datum_px(self, speed_px_s: float) -> float:
        """Where the usual fruit is decided, on average. A fixed delay counts from here.

        Installed delays were set by trial against this place, so it must stay put if the views are ever spread anew.
        """
        path_px, step_px = self.length_px - self.fruit_px, speed_px_s * _STEP_S
        when_due_px = path_px * _ROOM_LEFT - step_px / 2  # the next frame comes half a step later, on average
        when_hurried_px = 1.5 * step_px  # the last view is not put off into the last two steps
        return self.middle_px + path_px / 2 - max(when_due_px, when_hurried_px)
