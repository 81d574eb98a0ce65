import pytest

from limeline.capture.names import kind_of, without_secrets
from limeline.config.load import parse_config
from limeline.errors import InputError


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("0", "device"),
        ("/dev/v4l/by-path/platform-usb-0:2:1.0-video-index0", "device"),
        ("usb:A1B2", "device"),
        ("csi:0", "csi"),
        ("genicam:", "genicam"),
        ("RTSP://camera.example/live", "stream"),
        ("rtsp://admin:wow!@camera.example/live", "stream"),
        ("rtspsrc location=rtsp://camera.example ! decodebin ! appsink", "pipeline"),
        ("belt 12:30.mp4", "recording"),
    ],
)
def test_the_kind_of_a_name(name, kind):
    assert kind_of(name) == kind


@pytest.mark.parametrize(
    "name",
    [
        "rtsp://admin:hunter2@camera.example:554/live",
        "rtsp://admin:a@hunter2@camera.example/live",
        "rtsp://admin:a@hunter2/b@camera.example/live",
        "rtsp://admin:hunter2#?@camera.example/live",
        "rtsp://admin:hunter2/live",
        "rtsp://camera.example/user=admin&password=hunter2&channel=1",
        "http://camera.example/video?pwd=a@hunter2",
        "rtsp:/admin:hunter2@camera.example",
        "admin:hunter2@camera.example",
        "camera.example/video?password=hunter2",
        "rtspsrc user-pw=hunter2 ! decodebin",
        "rtspsrc location=rtsp://admin:hunter2@camera.example",
    ],
)
def test_a_password_is_never_shown(name):
    assert "hunter2" not in without_secrets(name)


def test_the_host_is_still_shown():
    assert without_secrets("rtsp://admin:hunter2@camera.example:554/live") == "rtsp://camera.example:554"


def test_the_configured_source_is_an_index_a_name_or_a_file_beside_the_configuration(tmp_path):
    def source(value):
        return parse_config({"camera": {"source": value}}, "line.toml", tmp_path).camera.source

    (tmp_path / "belt.mp4").touch()
    long_pipeline = "videotestsrc" + " ! queue" * 99
    assert [source(0), source("csi:0"), source(long_pipeline)] == ["0", "csi:0", long_pipeline]
    assert source("belt.mp4") == str(tmp_path / "belt.mp4")
    with pytest.raises(InputError, match=r"camera\.source") as refusal:
        source(["rtsp://admin:hunter2@camera.example"])
    assert "hunter2" not in str(refusal.value)
