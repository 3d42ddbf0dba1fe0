"""What the master's config lets a job's publisher do: when it is published, and after a change."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import salt.acl
import salt.auth
import salt.utils.master
import salt.utils.minions

from .settings import GRANT

_OPTIONS = (
    *("external_auth", "nodegroups", "permissive_acl"),
    *("publisher_acl", "publisher_acl_blacklist", "sudo_acl"),
)
_SUDO = "sudo_"


class SaltRights:
    """The real `extension.Rights`."""

    def __init__(self, opts: Mapping[str, Any]) -> None:
        self._opts = opts

    def digest(self) -> str:
        return _digest([self._opts.get(option) for option in _OPTIONS])

    def grant(self, request: Mapping[str, Any], minions: list[str]) -> dict[str, Any]:
        login = self._login(request.get("kwargs") or {})
        rules = self._rules(str(request.get("user", "")), login)
        # Rights that come from elsewhere, such as an `acl` function, cannot be looked up again.
        if not rules or not self._permit(rules, request, minions):
            return {}
        return {"login": login, "rules": _digest(rules)}

    def objection(self, load: Mapping[str, Any], minions: list[str]) -> str | None:
        user, grant = str(load.get("user", "")), load.get(GRANT, {})
        blacklist = salt.acl.PublisherACL(self._opts["publisher_acl_blacklist"])
        if blacklist.user_is_blacklisted(user) or blacklist.cmd_is_blacklisted(load["fun"]):
            return "publisher_acl_blacklist now forbids it"
        rules = self._rules(user, grant["login"]) if "rules" in grant else None
        # Under the same rules it stands, even if the grains that they go by have changed.
        if rules is None or _digest(rules) == grant["rules"] or self._permit(rules, load, minions):
            return None
        return "its publisher's rights were withdrawn"

    def _login(self, options: Mapping[str, Any]) -> dict[str, Any] | None:
        if "token" in options:
            token = self._auth.get_tok(options["token"]) or {}
            return {"eauth": token.get("eauth"), "groups": list(token.get("groups") or ())}
        if "eauth" not in options:
            return None
        has_groups = any(str(name).endswith("%") for name in self._entries(options["eauth"]))
        groups = self._auth.get_groups(dict(options)) if has_groups else None
        return {"eauth": options["eauth"], "groups": list(groups or ())}

    def _rules(self, user: str, login: Mapping[str, Any] | None) -> list[Any] | None:
        """None for a user who may do anything."""
        if login:
            entries = self._entries(login["eauth"])
            return list(self._minions.fill_auth_list(entries, user, login["groups"]))
        acl = self._opts["publisher_acl"] or {}
        is_free = user.startswith(_SUDO) and not (self._opts["sudo_acl"] and acl)
        if is_free or user in ("root", self._opts["user"]):
            return None
        return list(salt.utils.master.get_values_of_matching_keys(acl, user.removeprefix(_SUDO)))

    def _entries(self, eauth: object) -> Mapping[str, Any]:
        return (self._opts["external_auth"] or {}).get(eauth) or {}

    def _permit(self, rules: list[Any], job: Mapping[str, Any], minions: list[str]) -> bool:
        target = job["tgt"], job.get("tgt_type", "glob")
        return bool(
            self._minions.auth_check(rules, job["fun"], job["arg"], *target, minions=minions)
        )

    @cached_property
    def _minions(self) -> Any:
        return salt.utils.minions.CkMinions(self._opts)

    @cached_property
    def _auth(self) -> Any:
        return salt.auth.LoadAuth(self._opts)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
