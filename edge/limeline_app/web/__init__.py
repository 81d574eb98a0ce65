"""edge-web: the page for an operator, and the metrics for Prometheus."""
