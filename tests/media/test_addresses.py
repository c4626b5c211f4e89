import pytest

from crowdgauge import CrowdgaugeError
from crowdgauge.media.addresses import host_fault, without_secrets
from crowdgauge.media.connection import Connection


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:s3cret@cam:554/live", "rtsp://cam:554/live"),
        ("rtsp://admin:s3@c/r?e#t@cam/live", "rtsp://cam/live"),
        ("http://cam/video.cgi?user=a&pwd=s3cret", "http://cam/video.cgi"),
        ("rtsp://cam/user=admin_password=s3cret_channel=1.sdp", "rtsp://cam/"),
        ("http://cam/video?password=s3@cret", "http://camera"),
        ("http://cam/v.cgi?loginuse=admin&loginpas=Admin@s3cret", "http://camera"),
        ("rtsp://cam/usr=admin&psw=s3cret", "rtsp://cam/"),
        ("rtsp://admin:s3cret%40cam/live", "rtsp://camera"),
        ("rtsp://admin:s3cret@[::1]:554/live", "rtsp://[::1]:554/live"),
        ("admin:s3cret@cam/live", "cam/live"),
        ("rtsp:/admin:s3cret@cam/live", "rtsp:/cam/live"),
    ],
)
def test_passwords_are_dropped_wherever_cameras_keep_them(address, shown):
    assert without_secrets(address) == shown


@pytest.mark.parametrize("rest", ["", ":554/a", "/a@b", "[", "me:s3cret@/a", "me:s3cret/2@cam/a"])
def test_an_address_with_no_host_gets_no_connection_that_could_be_opened(rest):
    with pytest.raises(CrowdgaugeError, match="name or IP address") as caught:
        Connection(f"rtsp://{rest}")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("rest", ["cam", "cam:/a", "10.0.0.2:554?a=@", "me:[s@3@[::1]:554/a "])
def test_any_form_of_host_is_taken(rest):
    assert host_fault(f"rtsp://{rest}") is None
