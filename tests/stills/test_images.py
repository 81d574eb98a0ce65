import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from limeline.capture.images import find_images, read_image
from limeline.crop.square import make_crop
from limeline.errors import InputError
from limeline.segment.rembg import load_rembg
from limeline.stills.reading import crop_still, read_still

PICTURE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
RGB = Image.fromarray(PICTURE[..., ::-1])


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("Limón nº 1.PNG", RGB.save),
        ("turned.png", turned),
        ("turned.tif", turned),
        ("deep.png", lambda path: cv2.imwrite(str(path), PICTURE.astype(np.uint16) * 257)),
        ("deep.tiff", lambda path: cv2.imwrite(str(path), PICTURE.astype(np.uint16) * 257)),
        ("opaque.png", RGB.convert("RGBA").save),
        ("really a png.jpg", lambda path: RGB.save(path, "PNG")),
        ("print.tif", RGB.convert("CMYK").save),
    ],
)
def test_an_image_as_people_save_it_reads_as_the_clean_one(tmp_path, name, save):
    save(tmp_path / name)
    assert find_images(tmp_path) == [tmp_path / name]
    np.testing.assert_array_equal(read_image(tmp_path / name), PICTURE)


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), PICTURE[..., 0].astype(np.uint16) * 257)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[..., 1], PICTURE[..., 0])


def test_litter_is_passed_over_and_numbers_sort_as_numbers(tmp_path):
    for name in ("10.jpg", "2.JPG", "._2.JPG", "Thumbs.db", "__MACOSX/3.jpg", "b/1.png", ".hidden/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in ("2.JPG", "10.jpg", "b/1.png")]


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    png = cv2.imencode(".png", PICTURE)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(InputError, match="64 megapixels"):
        read_image(tmp_path / "huge.png")


@pytest.mark.parametrize("keep", [0, 10, 1500])
def test_a_file_cut_short_is_unreadable_and_not_half_grey(tmp_path, keep):
    (tmp_path / "cut.jpg").write_bytes(cv2.imencode(".jpg", PICTURE)[1].tobytes()[:keep])
    assert "cut.jpg" in read_still(tmp_path / "cut.jpg").unreadable


def test_a_crop_does_not_depend_on_where_the_fruit_lies_or_on_what_is_far_behind_it():
    mask = cv2.circle(np.zeros((40, 60), np.uint8), (20, 20), 15, 255, -1)
    crop = make_crop(PICTURE, mask)
    np.testing.assert_array_equal(make_crop(np.roll(PICTURE, 9, 1), np.roll(mask, 9, 1)), crop)
    assert set(np.unique(crop[..., 3])) == {0, 255} and not crop[crop[..., 3] == 0].any()


def test_each_fruit_in_a_cut_out_gets_a_crop_and_crumbs_get_none():
    image = np.zeros((100, 300, 4), np.uint8)
    assert crop_still(image) == []
    for x, radius in ((50, 40), (150, 30), (250, 6)):
        cv2.circle(image, (x, 50), radius, (40, 150, 90, 255), -1)
    assert len(crop_still(image)) == 2


def test_rembg_finds_the_fruit_in_photos_and_none_in_empty_ones(data, u2netp):
    assert [len(read_still(path).crops) for path in find_images(data / "photos/empty")] == [0] * 9
    assert [len(read_still(path).crops) for path in find_images(data / "photos/bad")[:4]] == [1] * 4


def test_our_mask_is_the_one_that_rembg_itself_gives(data, u2netp):
    import rembg

    path = find_images(data / "photos/bad")[0]
    theirs = np.asarray(rembg.remove(Image.open(path), session=rembg.new_session("u2netp"), only_mask=True)) > 127
    ours = load_rembg().salience(read_image(path)) > 0.5
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.99
