"""The part of each frame that is watched."""

from dataclasses import replace

from limeline.capture.frame import Frame
from limeline.config.vision import Region
from limeline.errors import InputError


def cut_to_region(frame: Frame, region: Region | None) -> Frame:
    if region is None:
        return frame
    (x, y, width, height), size = region, frame.image.shape[1::-1]
    if x + width > size[0] or y + height > size[1]:
        raise InputError(f"line.region reaches outside the frame, which is {size[0]}×{size[1]}. Make it smaller.")
    return replace(frame, image=frame.image[y : y + height, x : x + width])
