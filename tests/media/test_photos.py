import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from crowdgauge import CrowdgaugeError
from crowdgauge.media.photos import read_rgb

STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(image, file_format, **options):
    content = io.BytesIO()
    image.save(content, file_format, **options)
    return content.getvalue()


def deep_grey(image, white):
    return Image.fromarray((np.asarray(image.convert("L")) * (white / 255)).astype(np.uint16))


def declaring(width, height):
    png = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


FORMS = {
    "webp": lambda image: saved(image, "WEBP", quality=92),
    "tiff": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "heic": lambda image: saved(image, "HEIF", quality=80, enc_params={"preset": "ultrafast"}),
    "alpha": lambda image: saved(image.convert("RGBA"), "PNG", compress_level=1),
    "palette": lambda image: saved(image.quantize(256), "PNG"),
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "grey": lambda image: saved(image.convert("L"), "JPEG", quality=95),
    "grey with alpha": lambda image: saved(image.convert("LA"), "PNG", compress_level=1),
    "grey 16-bit png": lambda image: saved(deep_grey(image, 65535), "PNG", compress_level=1),
    "grey 12-bit tiff": lambda image: saved(deep_grey(image, 4095), "TIFF"),
    "grey float tiff": lambda image: saved(image.convert("F").point(lambda v: v / 255), "TIFF"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_photo_counts_like_its_plain_equivalent(counter, street_photo, form):
    image = Image.open(street_photo)
    plain = image.convert("L").convert("RGB") if form.startswith("grey") else image
    expected = counter.count(plain).count
    assert counter.count(FORMS[form](image)).count == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_is_turned_upright(file_format, orientation):
    upright = np.zeros((64, 96, 3), np.uint8)
    upright[:32, :32] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(upright).transpose(STORED_AS[orientation])
    content = saved(stored, file_format, exif=exif.tobytes())
    for source in (content, Image.open(io.BytesIO(content))):
        assert np.abs(read_rgb(source).astype(int) - upright).mean() < 4


@pytest.mark.parametrize(("orientation", "enlargement"), [(3, 4), (6, 4), (8, 1)])
def test_a_large_jpeg_counts_like_its_pixels(counter, crowd, orientation, enlargement):
    """Such a file is decoded at half size first. Only the heads that are not enlarged need more."""
    upright = Image.new("RGB", (2803, 1501), "grey")
    upright.paste(Image.fromarray(crowd).resize((640 * enlargement, 360 * enlargement)))
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(upright.transpose(STORED_AS[orientation]), "JPEG", quality=95, exif=exif)
    from_file, from_pixels = counter.count(content), counter.count(read_rgb(content))
    assert (from_file.width, from_file.height) == upright.size
    assert from_file.count == pytest.approx(from_pixels.count, rel=0.03)
    assert np.allclose(from_file.points_xy.mean(axis=0), from_pixels.points_xy.mean(axis=0), 0.03)
    with pytest.raises(CrowdgaugeError, match="cut short"):
        counter.count(content[: len(content) // 2])


def test_a_large_lossless_jpeg_is_counted(counter):
    frame = b"\xff\xc3" + struct.pack(">HBHH4B", 11, 8, 1800, 2400, 1, 1, 0x11, 0)
    # One code, a zero bit, which says that a pixel equals the one before it.
    codes = b"\xff\xc4" + struct.pack(">HBB", 20, 0, 1) + bytes(16)
    scan = b"\xff\xda" + struct.pack(">H6B", 8, 1, 1, 0, 1, 0, 0) + bytes(1800 * 2400 // 8)
    assert counter.count(b"\xff\xd8" + frame + codes + scan + b"\xff\xd9").width == 2400


def test_what_is_hidden_under_transparency_is_not_counted(counter, crowd):
    assert counter.count(np.dstack([crowd, np.zeros_like(crowd[..., 0])])).count < 0.1


def test_a_photo_read_in_strips_is_whole():
    rgb = np.random.default_rng(0).integers(0, 256, (2100, 2001, 3), np.uint8)
    assert np.array_equal(read_rgb(saved(Image.fromarray(rgb), "BMP")), rgb)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_a_truncated_photo_is_an_error_never_a_count(counter, crowd, tmp_path, file_format):
    content = saved(Image.fromarray(crowd[:128, :256]), file_format)
    (tmp_path / "cut").write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(CrowdgaugeError, match="cut: "):
        counter.count(tmp_path / "cut")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a photo"),
        (declaring(20_000, 20_000), "limit of 300 MP"),
        (declaring(100_000, 100_000), "limit of 300 MP"),
        ("no-such-photo.jpg", "no-such-photo.jpg: No such file"),
        (np.zeros((3, 40, 50)), "height × width × 3"),
        (np.zeros((0, 5, 3), np.uint8), "no pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_input_names_its_cause(counter, source, cause):
    with pytest.raises(CrowdgaugeError, match=cause):
        counter.count(source)


def test_a_mistyped_exif_tag_does_not_stop_a_photo_from_being_turned():
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x0128, 2, 2, b"2")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    assert read_rgb(saved(Image.new("RGB", (30, 20)), "JPEG", exif=exif)).shape == (30, 20, 3)


def test_a_raw_file_is_not_counted_by_its_thumbnail(counter):
    with pytest.raises(CrowdgaugeError, match="raw file"):
        counter.count(saved(Image.new("RGB", (160, 120)), "TIFF", tiffinfo={254: 1}))
