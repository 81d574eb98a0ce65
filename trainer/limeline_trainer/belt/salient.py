"""The base install's teacher: rembg's u2netp, shown one small window at a time, each with an object in its middle."""

import cv2
import numpy as np
import onnx

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.segment.rembg import network_input, unreadable_weights, weights_file
from limeline.segment.scale import rescaled
from limeline.segment.shapes import evenly_spaced, outlines
from limeline_trainer.belt.candidates import Candidate, Spots, is_whole, without_overlaps
from limeline_trainer.belt.footage import Footage

_EXPLORE_PX, _OUTLINE_PX = 160, 224
_SPOTS_EACH_FRAME, _GUESSES_EACH_FRAME = 14, 12
_LEAST_SOLIDITY = 0.7


class Salient:
    name = "rembg"

    def __init__(self, footage: Footage, rng: np.random.Generator) -> None:
        self._footage, self._rng, path = footage, rng, weights_file()
        try:
            model = onnx.load(path)
        except Exception as error:  # protobuf's own errors
            raise unreadable_weights(error) from error
        del model.graph.output[1:], model.graph.value_info[:]
        for tensor in (model.graph.input[0], model.graph.output[0]):  # the network itself takes any size
            for axis, name in ((0, "batch"), (2, "height"), (3, "width")):
                tensor.type.tensor_type.shape.dim[axis].dim_param = name
        self._engine, self._output = OnnxRuntimeEngine(model.SerializeToString()), model.graph.output[0].name

    def explore(self, spots: Spots, rough: list[Candidate]) -> list[Candidate]:
        longer = max(self._footage.size)
        sized = sorted((each for each in rough if each.solidity > 0.75), key=lambda each: -each.diameter_px)
        windows = [_window(each) for each in sized[: _SPOTS_EACH_FRAME // 3]]
        for point in spots.points[: _SPOTS_EACH_FRAME - len(windows)]:
            windows.append((point, longer * np.exp(self._rng.uniform(np.log(0.07), np.log(0.45)))))
        return self._ask(spots.frame, windows, _EXPLORE_PX)

    def outline(self, guesses: list[Candidate]) -> list[Candidate]:
        some = self._rng.permutation(len(guesses))[:_GUESSES_EACH_FRAME]
        return self._ask(guesses[0].frame, [_window(guesses[number]) for number in some], _OUTLINE_PX)

    def _ask(self, frame: int, windows: list[tuple[np.ndarray, float]], input_px: int) -> list[Candidate]:
        image, found = self._footage.frames[frame], []
        squares = [(np.rint(centre - side / 2), max(int(side), 8)) for centre, side in windows]
        pictures = [cv2.getRectSubPix(image, (side, side), (at + (side - 1) / 2).tolist()) for at, side in squares]
        feed = np.concatenate([network_input(picture, input_px) for picture in pictures])
        for (corner, side), chances in zip(squares, self._engine.run(feed, [self._output])[0][:, 0], strict=True):
            for outline in outlines((chances > 0.5).view(np.uint8)):
                if cv2.contourArea(outline) > 0.04 * chances.size and is_whole(outline, chances.shape):
                    points = rescaled(evenly_spaced(outline, 64), side / input_px) + np.float32(corner)
                    found.append(Candidate(frame, points))
        sound = [
            each for each in found if each.solidity > _LEAST_SOLIDITY and is_whole(each.outline, self._footage.size)
        ]
        return without_overlaps(sorted(sound, key=lambda each: -each.diameter_px * each.solidity**8))


def _window(guess: Candidate) -> tuple[np.ndarray, float]:
    low, high = guess.outline.min(axis=0), guess.outline.max(axis=0)
    return (low + high) / 2, 1.55 * float((high - low).max())
