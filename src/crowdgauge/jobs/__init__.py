"""Many photos or a stream, on threads or a cluster."""
