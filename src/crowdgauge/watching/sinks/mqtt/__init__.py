"""Publishing figures and alerts to an MQTT broker."""
