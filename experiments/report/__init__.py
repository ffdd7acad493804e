"""Self-contained pages: about a sweep, from its stored rows alone, and about one policy."""

from experiments.report._explanation import check_page_path, write_explanation
from experiments.report._summary import Summary
from experiments.report._sweep import write_report

__all__ = ["Summary", "check_page_path", "write_explanation", "write_report"]
