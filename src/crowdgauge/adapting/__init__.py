"""Fitting the counts to one camera, from frames that its user has checked."""
