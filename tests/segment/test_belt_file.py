from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limeline.errors import Fault, InputError
from limeline.segment.belt import Belt
from limeline.segment.belt_model import BeltModel
from limeline.state.belts import camera_belt_file, read_belt, save_belt


def test_a_saved_belt_comes_back_whole(small_belt):
    save_belt(file := camera_belt_file("0", None), small_belt.belt)
    assert read_belt(file).to_bytes() == small_belt.belt.to_bytes() and file.with_suffix(".jpg").stat().st_size > 10_000


@settings(max_examples=40, deadline=None, derandomize=True)
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_found_or_harmless(small_belt, place, cut):
    content = bytearray(whole := small_belt.belt.to_bytes())
    content[at := int(place * len(content))] ^= 0x55
    try:
        assert Belt.from_bytes(bytes(content[:at] if cut else content)).to_bytes() == whole
    except InputError as error:
        assert "damaged" in str(error)


def test_an_engine_that_gives_other_answers_is_refused(small_belt):
    with pytest.raises(Fault, match="reference scores of the belt model"):
        BeltModel(replace(small_belt.belt, expected=np.roll(small_belt.belt.expected, 3, axis=2)))


def test_each_camera_has_its_own_belt_whatever_its_password():
    names = ["rtsp://me:old@nvr/1", "rtsp://me:new@nvr/1", "rtsp://me:new@nvr/2"]
    old, new, other = (camera_belt_file(name, None) for name in names)
    assert old == new != other != camera_belt_file(names[2], (0, 0, 64, 64))
