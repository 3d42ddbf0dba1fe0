"""The engine behind offline delivery, master-side returners, live engines and waits.

.. code-block:: yaml

    master_job_cache: holdfast
    engines: [holdfast]
"""

import logging
from typing import Any

from saltext.holdfast import compat
from saltext.holdfast.engines import main
from saltext.holdfast.errors import InputError

log = logging.getLogger(__name__)

__opts__: dict[str, Any]


def __virtual__() -> bool | tuple[bool, str]:
    if __opts__.get("__role") != "master":
        return False, "it runs on a master"
    # The master loads its engines before it starts its workers, and nothing else of ours so early.
    compat.serve_files_in_batches()
    compat.screen_requests()
    return True


def start() -> None:
    """Run until the master stops. The options are under the master config's `holdfast` key."""
    for warning in (*compat.release_warnings(), *compat.lost_features()):
        log.warning("holdfast: %s", warning)
    try:
        main.run(dict(compat.plain(__opts__)))
    except InputError as error:
        log.critical("holdfast refuses to start: %s", error)
