"""What Salt's own code makes of publishes. Run by Salt's Python: CONFIG LOADS ANSWERS."""

import copy
import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import salt.config
import salt.loader
import salt.minion
import salt.payload


def is_targeted(matchers: Any, load: Any) -> bool:
    kind = load["tgt_type"]
    delimited = "delimiter" in load and kind in ("grain", "grain_pcre", "pillar")
    options = {"delimiter": load["delimiter"]} if delimited else {}
    try:
        return bool(matchers[f"{kind}_match.match"](copy.copy(load["tgt"]), **options))
    except Exception:
        # salt-minion logs it, and does not run the job.
        return False


def answer(functions: Any, load: Any) -> list[Any]:
    """As the master unpacks it, in a list. Empty if there is no value that can be sent."""
    function = functions[load["fun"]]
    try:
        args, kwargs = salt.minion.load_args_and_kwargs(function, load["arg"], load)
        return [salt.payload.loads(salt.payload.dumps(function(*args, **kwargs)))]
    except Exception:
        return []


def main(config: str, loads: str, answers: str) -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    minion = salt.minion.SMinion(salt.config.minion_config(config))
    # The one grain that holdfast adds.
    version = (Path(__file__).parents[4] / "VERSION").read_text().strip()
    for grains in (minion.opts["grains"], minion.functions.pack["__grains__"]):
        grains["holdfast"] = {"version": version}
    matchers = salt.loader.matchers(minion.opts)
    found = [
        answer(minion.functions, load) if is_targeted(matchers, load) else None
        for load in salt.payload.loads(Path(loads).read_bytes())
    ]
    Path(answers).write_bytes(salt.payload.dumps(found, use_bin_type=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
