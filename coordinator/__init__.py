"""Splits work, keeps the database and checks results."""
