"""Anatomy terms predicted from an embryo's pattern."""
