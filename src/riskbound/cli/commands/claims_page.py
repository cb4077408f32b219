"""The names that `fit` and `certify` take from `riskbound.cli.pages`."""

from riskbound.cli.pages import check_page, identify

__all__ = ["check_page", "identify"]
