import pytest

from crowdgauge.media.addresses import without_secrets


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
