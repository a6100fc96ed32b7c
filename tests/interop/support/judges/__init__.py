"""Servers that accept or refuse a login. None shares any code with Tenon."""
