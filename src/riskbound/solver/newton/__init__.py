"""Hessians, and Newton steps under a ridge penalty."""
