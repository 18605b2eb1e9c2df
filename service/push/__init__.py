"""`podledger push`: files of any length, sent to the service in pages."""
