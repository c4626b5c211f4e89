"""The errors that users are meant to read."""


class CrowdgaugeError(Exception):
    """Something the user can put right. The message names the file and the cause."""


class PhotoError(CrowdgaugeError):
    """A photo cannot be read."""


class ModelError(CrowdgaugeError):
    """A model cannot be found, read or run."""


class LabelError(CrowdgaugeError):
    """A data set or label file cannot be read."""


class SceneError(CrowdgaugeError):
    """A scene is invalid, or does not fit the picture."""


class VideoError(CrowdgaugeError):
    """A video or camera cannot be read."""


class TrainingError(CrowdgaugeError):
    """A training run cannot start or go on."""
