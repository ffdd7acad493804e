"""Models, features, logs and policies as tables, in files or data frames."""

from mdp.tables._policy import check_table_path, policy_frame, write_table
from mdp.tables._read import Tables, read
from mdp.tables._reading import Reading

__all__ = ["Reading", "Tables", "check_table_path", "policy_frame", "read", "write_table"]
