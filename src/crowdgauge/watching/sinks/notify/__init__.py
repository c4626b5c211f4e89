"""Telling people. Apprise is imported only when an address is given."""

from crowdgauge.watching.sinks.notify.notifier import Trial, notifiers, send_test

__all__ = ["Trial", "notifiers", "send_test"]
