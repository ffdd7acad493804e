"""Models, features, logs and policies as tables: CSV, TSV, Parquet or data frames."""

from mdp.tables._policy import check_table_path, policy_frame, write_table
from mdp.tables._read import Tables, read

__all__ = ["Tables", "check_table_path", "policy_frame", "read", "write_table"]
