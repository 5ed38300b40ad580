"""Expanders narrow CA's options and keep ties."""
