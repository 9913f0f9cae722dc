"""Cutting extracted text into chunks along its structure."""
