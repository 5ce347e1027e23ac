"""Figures, tables and the page, made from a results folder."""
