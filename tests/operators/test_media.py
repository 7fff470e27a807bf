"""Videos and pictures as cameras and editors save them. `test_sources.py` has grey, 10-bit and variable rates."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from gazepipe import InputError
from gazepipe.operators.sources.decoding import decode_jpeg, decode_picture
from gazepipe.operators.sources.media import read_pictures, read_video

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:16, :32] = 200  # so that each turn and flip differs
NOISE = np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8)


def encoded(path, images, codec="libx264", pixels="yuv420p", prepare=lambda _: None, layout=None, **options):
    with av.open(path, "w", container_options=layout) as video:
        stream = video.add_stream(codec, 25, options={"crf": "4", **options} if codec == "libx264" else {})
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *images[0].shape[:2], pixels
        prepare(stream)
        for image in images:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")))
        video.mux(stream.encode())
    return path


def assert_shows(frames, expected):
    image, _ = next(frames)
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    assert cv2.absdiff(image, np.ascontiguousarray(expected)).mean() < 3


@pytest.mark.parametrize(("name", "codec", "pixels"), [("视频 %d.mkv", "ffv1", "yuv420p"), ("-a.mov", "png", "rgba")])
def test_odd_sizes_alpha_and_any_name(tmp_path, name, codec, pixels):
    assert_shows(read_video(encoded(tmp_path / name, [PICTURE[1:, 1:]], codec, pixels)), PICTURE[1:, 1:])


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_flag_turns_and_mirrors(tmp_path, turns, mirrored):
    path = encoded(tmp_path / "a.mp4", [PICTURE], prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored))
    assert_shows(read_video(path), np.rot90(PICTURE, turns)[:, :: -1 if mirrored else 1])


def test_interlaced_video_shows_one_moment(tmp_path):
    combed = PICTURE.copy()
    combed[1::2] = np.roll(PICTURE, 24, axis=1)[1::2]
    assert_shows(read_video(encoded(tmp_path / "a.mp4", [combed], flags="+ildct+ilme")), PICTURE)


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    assert_shows(read_video(encoded(tmp_path / "a.mp4", [PICTURE[:, ::2]], prepare=widen)), PICTURE)


def test_avi_keeps_its_times_in_order(tmp_path):
    times_s = [time_s for _, time_s in read_video(encoded(tmp_path / "a.avi", [PICTURE] * 12))]
    assert np.diff(times_s) == pytest.approx([0.04] * 11)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_truncated_video_gives_what_it_has_and_says_so(tmp_path, caplog, suffix):
    layout = {"movflags": "faststart"} if suffix == "mp4" else None
    path = encoded(tmp_path / f"a.{suffix}", NOISE, layout=layout, preset="ultrafast")
    assert len(list(read_video(path))) == 100
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 45 < len(list(read_video(path))) < 55
    assert "cut short" in caplog.text


def test_a_video_that_lost_its_index_is_refused(tmp_path):
    path = encoded(tmp_path / "a.mp4", NOISE[:9])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="copied whole"):
        next(read_video(path))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_turns_a_picture_and_alpha_is_left_out(tmp_path, suffix):
    exif, path = Image.Exif(), tmp_path / f"фото 1.{suffix}"
    exif[274] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(PICTURE).convert("RGB" if suffix == "jpg" else "RGBA").save(path, exif=exif)
    assert_shows(read_pictures(path), np.rot90(PICTURE, -1))


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_pictures_keep_their_brightness(tmp_path, bits):
    cv2.imwrite(tmp_path / "a.png", PICTURE[..., 0].astype(np.uint16) << bits - 8)
    assert_shows(read_pictures(tmp_path), PICTURE)


def jpeg(mode="RGB", **options):
    Image.fromarray(NOISE[0]).convert(mode).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(jpeg(mode) for mode in ("RGB", "L", "CMYK")),
        jpeg(progressive=True),
        jpeg(subsampling="4:2:2") + bytes(99),
        jpeg()[: jpeg().index(b"\xff\xc4")] + jpeg()[jpeg().index(b"\xff\xda") :],  # a webcam sends no Huffman tables
        jpeg()[:900] + bytes(99) + jpeg()[999:],
    ],
    ids=["colour", "grey", "cmyk", "progressive", "padded", "no tables", "damaged"],
)
def test_a_jpeg_gives_the_pixels_that_opencv_finds(data):
    np.testing.assert_array_equal(decode_jpeg(data, "It"), cv2.imdecode(np.frombuffer(data, "u1"), cv2.IMREAD_COLOR))


@pytest.mark.parametrize("data", [jpeg()[:1000], jpeg()[:100] + b"\xff\xd9", b"\xff\xd9"], ids=len)
def test_a_jpeg_that_was_cut_short_is_no_picture(data):
    assert decode_picture(data, "It") is None


@pytest.mark.parametrize("width_px", [64, 50])
@pytest.mark.parametrize(("matrix", "levels"), [("bt709", "tv"), ("smpte170m", "pc")])
def test_a_video_gives_the_colours_that_ffmpeg_finds(tmp_path, width_px, matrix, levels):
    path = encoded(tmp_path / "a.mp4", NOISE[:3, :, :width_px], colorspace=matrix, color_range=levels)
    with av.open(path) as video:
        expected = [frame.to_ndarray(format="bgr24") for frame in video.decode()]
    np.testing.assert_array_equal([image for image, _ in read_video(path)], expected)
