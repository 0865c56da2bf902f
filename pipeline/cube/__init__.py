"""The counts as arrays over slice, period, class and bin, and the figures that they give."""
