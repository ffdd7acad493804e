"""Models from other libraries' environments."""

from mdp.adapters._gymnasium import from_gymnasium
from mdp.adapters._mo_gymnasium import from_mo_gymnasium
from mdp.adapters._storm import from_storm

__all__ = ["from_gymnasium", "from_mo_gymnasium", "from_storm"]
