"""Figures from counts. Statistics are pure functions of arrays whose last axes are class and bin."""
