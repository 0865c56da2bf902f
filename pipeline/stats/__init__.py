"""The statistics: arrays in, arrays out. Nothing here knows of settings, files or sentences."""
