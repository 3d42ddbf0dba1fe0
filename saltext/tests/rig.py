"""The extension's plain modules on real databases, with a stand-in for the calls into Salt.

What Salt itself does is proved by the scenarios in netns_tests/scenarios/saltext.
"""

import base64
import functools
import hashlib
import itertools
import time
import uuid

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from saltext.holdfast import codec, reports
from saltext.holdfast.delivery.sender import Sender
from saltext.holdfast.engines.listener import Listener
from saltext.holdfast.errors import HoldfastError
from saltext.holdfast.extension import Extension
from saltext.holdfast.returners.recorder import Recorder
from saltext.holdfast.signatures import AcceptedKey
from saltext.holdfast.store.deliveries import Filter
from saltext.holdfast.store.journal import Event

_JIDS = itertools.count(20260101000000000000)


@functools.cache
def private_key(name):
    return rsa.generate_private_key(65537, 1024)


def accepted(name, changed=0):
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    pem = private_key(name).public_key().public_bytes(serialization.Encoding.PEM, form)
    return AcceptedKey(pem.decode(), changed)


def sign(signer, kind, minion, subject, content, uid=None, now=None):
    uid, now = uid or uuid.uuid4().hex, now or int(time.time())
    digest = hashlib.sha256(codec.canonical(content)).hexdigest()
    text = codec.canonical(["holdfast-1", kind, minion, subject, uid, now, digest])
    signature = private_key(signer).sign(text, padding.PKCS1v15(), hashes.SHA256())
    sig = base64.b64encode(signature).decode()
    return {"version": 1, "uid": uid, "time": now, "digest": digest, "sig": sig}


class Rights:
    """Each user may do anything, until it is among the `withdrawn`."""

    def __init__(self):
        self.withdrawn = []

    def digest(self):
        return str(self.withdrawn)

    def grant(self, request, minions):
        return {}

    def objection(self, load, minions):
        return "withdrawn" if load["user"] in self.withdrawn else None


class Rig:
    def __init__(self, directory, section, peer):
        directory.mkdir()
        (directory / "master.pem").write_text("the key that the group shares")
        self.directory = directory
        self.opts = dict.fromkeys(("cachedir", "pki_dir", "sock_dir", "root_dir"), str(directory))
        self.opts.update(master_job_cache="holdfast", holdfast=section)
        self.opts["sock_dir"] += "/run"
        self.keys = peer.keys if peer else {name: accepted(name) for name in ("a", "b", "c")}
        self.fired, self.sent, self.started, self.cached = [], [], [], {}
        self.marks, self.results, self.cache_error = {}, {}, None
        self.grains, self.has_workers = {}, True
        self.verdicts, self.uncached = [], []
        self.rights = Rights()
        self.on_publish = lambda jid, request: None
        self.on_fire = lambda tag, data: None
        self.restart()

    def restart(self):
        self.ext = Extension(self.opts, self)
        self.recorder = Recorder(self.opts, self)
        self.sender = Sender(self.ext)
        self.listener = Listener(self.ext)

    # In place of Salt

    def problems(self):
        return []

    def warnings(self):
        return []

    def accepted_key(self, minion):
        return self.keys.get(minion)

    def accepted(self):
        return list(self.keys)

    def cached_grains(self, minion):
        return self.grains.get(minion)

    def workers_answer(self):
        return self.has_workers

    def fire(self, tag, data):
        self.fired.append(tag)
        self.on_fire(tag, data)

    def prepare_to_publish(self):
        pass

    def republish(self, load):
        if "holdfast_verdict" in load:
            self.verdicts.append(load["holdfast_verdict"])
        else:
            self.sent.append(load)

    def restore_in_cache(self, load, minions):
        self.cached.setdefault(load["jid"], load)

    def cached_results(self, jid, minions):
        return {m: self.results[jid, m] for m in minions if (jid, m) in self.results}

    def cache_result(self, load):
        if self.cache_error:
            raise HoldfastError(self.cache_error)
        self.results.setdefault((load["jid"], load["id"]), load)

    def cache_runner_result(self, jid, result):
        self.cached[jid] = result

    def resolve(self, tgt, tgt_type):
        return sorted(self.keys) if tgt == "*" else [m for m in self.keys if m in tgt]

    def unjudged(self, tgt, tgt_type):
        return self.uncached

    def cached_job(self, jid):
        return self.cached.get(jid, {})

    def authorise(self, request, user):
        return {**request, "user": user, "ret": ""}

    def new_jid(self):
        return str(next(_JIDS))

    def publish(self, request):
        minions = self.resolve(request["tgt"], request["tgt_type"])
        jid = self.job(
            minions, request["fun"], jid=request.get("jid"), metadata=request["metadata"]
        )
        self.started.append(request)
        self.on_publish(jid, request)
        return jid, minions

    # What happens to a master

    def job(self, minions, fun="cmd.run", arg=None, user="root", jid=None, **options):
        """Unless `arg` is given, no two are identical."""
        jid = jid or str(next(_JIDS))
        arg = [jid] if arg is None else arg
        request = {"cmd": "publish", "fun": fun, "arg": list(arg), "tgt": "*", "tgt_type": "glob"}
        request.update(ret="", user=user, key="root-key", kwargs=options)
        self.marks[jid] = self.recorder.job_published(jid, request, minions)
        return jid

    def answer(self, jid, minion, value="done", signer="", uid=None, **fields):
        """`signer` is the minion unless given. None means no signature."""
        load = {"jid": jid, "id": minion, "fun": "cmd.run", "return": value, "retcode": 0}
        load.update(success=True, **fields)
        if signer is not None:
            content = [value, load["retcode"], True]
            load["holdfast"] = sign(signer or minion, "return", minion, jid, content, uid)
        if not self.cache_error:
            self.cache_result(load)
        self.recorder.job_returned(load, is_cached=not self.cache_error)

    def event(self, minion, tag, data, signer="", at=None, spooled_for=0):
        load = {"cmd": "_minion_event", "id": minion, "tag": tag, "data": data}
        if signer is not None:
            load["holdfast"] = sign(signer or minion, "event", minion, tag, data)
            load["ts"] = load["holdfast"]["time"] + spooled_for
        self.listener.write([Event(at or time.time(), tag, load)], time.time())

    def hello(self, minion, signer="", outage=None, boot_id="first", kind="hello", ledger_age=0):
        data = {"id": minion, "outage": outage, "boot_id": boot_id}
        data["complete_since"] = int(time.time()) - ledger_age
        self.event(minion, f"holdfast/minion/{minion}/{kind}", data, signer)

    def ack(self, jid, minion, state="started", signer="", **more):
        data = {"jid": jid, "state": state, **more}
        self.event(minion, f"salt/job/{jid}/ack/{minion}", data, signer)

    def stock_start(self, minion):
        self.event(minion, f"salt/minion/{minion}/start", "started", signer=None)

    def deliver(self, later=0):
        """Let the sender work, that many seconds from now. Gives the jids and targets it sent."""
        self.sent.clear()
        now = time.time() + later
        for _ in range(1000):
            if self.sender.step(now) > 0:
                return [(load["jid"], load["tgt"]) for load in self.sent]
        raise AssertionError("the sender never rests")

    def states(self, jid, field="state"):
        job = reports.pending(self.ext, Filter(jid=jid), 1000)["jobs"].get(jid, {"minions": {}})
        return {minion: entry.get(field) for minion, entry in job["minions"].items()}

    def stored_bytes(self):
        return b"".join(
            path.read_bytes() for path in self.ext.settings.state_dir.rglob("*") if path.is_file()
        )
