"""Which logins may see restricted cases.

It is a list of names, and not the right to a custom view, which Airflow's simple auth manager gives
to every role. So it means the same under every auth manager, and nobody has it by default.
"""

import os

RESTRICTED_VARIABLE = "OVERREAD_RESTRICTED_LOGINS"


def may_see_restricted(login: str) -> bool:
    names = (name.strip() for name in os.environ.get(RESTRICTED_VARIABLE, "").split(","))
    return login in filter(None, names)
