"""The side-by-side benchmark of gc-exporter and mtail."""
