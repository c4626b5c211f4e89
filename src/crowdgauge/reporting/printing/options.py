"""What a user chooses about a print. `--help` imports this, so it imports nothing slow."""

from enum import StrEnum

MAX_CREDIT_LETTERS = 300


class Layer(StrEnum):
    DOTS = "dots"
    HEAT = "heat"
    PHOTO = "photo"
