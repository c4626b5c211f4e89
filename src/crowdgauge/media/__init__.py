"""Photos and video, as upright RGB frames with timestamps."""
