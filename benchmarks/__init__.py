"""Speed and size, measured through gunicorn: `python -m benchmarks`."""
