"""Started, signalled and stopped the way that scripts and containers do it to salt-minion."""

import json
import os
import signal
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE, holdfast_binary, salt_program, wait_until
from netns_tests.harness.process import process_stat, process_title


@pytest.fixture
def minion(shared_lab):
    """Not started, and with a master that refuses."""
    return shared_lab.minion(masters=[], config={"master": "127.0.0.1"}, start=False)


def link_in(minion):
    link = minion.host.directory / "salt-minion"
    if not link.is_symlink():
        link.symlink_to(holdfast_binary())
    return link


def salt_minion(minion, *flags, **options):
    """In the minion's root. It returns only when nothing holds its output open any more."""
    command = ["env", "-C", minion.root, link_in(minion), *flags]
    return minion.host.run(*command, **options)


def ended(pid):
    return process_stat(pid)[:1] in ([], ["Z"])


def stop(pid):
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: ended(pid), "the daemon to end")


def test_d_returns_once_the_daemon_is_up_and_flags_outlast_a_reload(minion):
    minion.config.update(pidfile="/not.pid", log_file="/not.log", log_level_logfile="quiet")
    minion.write_config()
    flags = ["--config=etc/salt", "--pid-file", "my.pid", "--log-file", "my.log"]
    flags += ["--log-file-level=error", "--log-file-level=info", "--disable-keepalive"]
    salt_minion(minion, "-dl", "quiet", *flags)

    pid = int((minion.root / "my.pid").read_text())
    assert minion.status()["pid"] == pid
    assert (os.getsid(pid), os.readlink(f"/proc/{pid}/cwd")) == (pid, "/")
    minion.holdfast("reload")
    log = minion.root / "my.log"
    wait_until(lambda: "the config is reloaded" in log.read_text(), "the reload in the log")

    second = salt_minion(minion, "-d", *flags, check=False)
    assert (second.returncode, "another holdfast is already" in second.stderr) == (1, True)
    assert int((minion.root / "my.pid").read_text()) == pid

    stop(pid)
    assert [*minion.root.glob("*.pid"), *minion.root.glob("not.*")] == []


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["-u", "no-such-user"], 1, "--user: user: there is no user no-such-user"),
        (["-c", "nowhere"], 1, "is not a directory"),
        (["--log-file-level", "loud"], 2, "'loud' is no log level"),
        (["--pid-file", ""], 2, "--pid-file"),
        (["--saltfile", "absent"], 2, "the Saltfile absent does not exist"),
        (["--log", "x"], 2, "--log"),
    ],
)
def test_d_reports_why_it_could_not_start(minion, flags, code, cause):
    done = salt_minion(minion, "-d", "-c", minion.config_dir, *flags, check=False)
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    assert minion.host.pids() == []
    assert list(minion.root.rglob("*.pid")) == []


def test_a_saltfile_fills_in_what_the_command_line_leaves_out(minion):
    (minion.root / "Saltfile").write_text(
        "salt-minion:\n  config_dir: etc/salt\n  daemon: True\n  user: nobody\n  pidfile: no.pid\n"
    )
    salt_minion(minion, "--pid-file", "my.pid")
    pid = int((minion.root / "my.pid").read_text())
    assert "Uid:\t65534\t65534" in Path(f"/proc/{pid}/status").read_text()
    stop(pid)
    # That user may not remove it, but it must not name a process.
    assert (minion.root / "my.pid").read_text() == ""
    assert not (minion.root / "no.pid").exists()


def test_the_log_goes_on_in_a_directory_that_is_closed_to_the_user(minion):
    log = minion.root / "closed/my.log"
    log.parent.mkdir(mode=0o700)
    flags = ["-u", "nobody", "--log-file", log, "--log-file-level=info"]
    salt_minion(minion, "-d", "-c", minion.config_dir, *flags)
    minion.holdfast("reload")
    wait_until(lambda: "the config is reloaded" in log.read_text(), "the reload in the log")
    assert minion.status()["log"]["dropped_lines"] == 0


@pytest.mark.parametrize(("stream", "other"), [("stdout", "2"), ("stderr", "1")])
def test_the_log_file_may_be_a_standard_stream(minion, stream, other):
    flags = ["-l", "quiet", f"--log-file=/dev/{stream}", "--log-file-level=info"]
    command = [link_in(minion), "-c", minion.config_dir, *flags]
    process = minion.host.spawn("sh", "-c", f'exec "$@" {other}>/dev/null', "-", *command, log="my")
    process.log.wait("refused")
    assert minion.status()["log"]["dropped_lines"] == 0


@pytest.mark.parametrize("kind", ["symlink", "hard link", "pipe", "taken over"])
def test_the_pid_file_harms_no_other_file(minion, kind):
    pid_file, other = minion.root / "my.pid", minion.root / "other"
    other.write_text("precious")
    if kind == "symlink":
        pid_file.symlink_to(other)
    elif kind == "hard link":
        pid_file.hardlink_to(other)
    elif kind == "pipe":
        os.mkfifo(pid_file)
    salt_minion(minion, "-d", "-c", minion.config_dir, "--pid-file", pid_file)
    if kind == "taken over":
        pid_file.write_text("4000000")
    stop(minion.status()["pid"])
    assert (other.read_text(), pid_file.exists()) == ("precious", True)


def test_the_variables_choose_the_config_as_they_do_for_salt(minion):
    def id_with(*flags, **env):
        done = minion.host.run(holdfast_binary(), "check", "--json", *flags, env=env)
        return json.loads(done.stdout)["id"]

    minion.host.path("/etc/salt/minion.d").mkdir(parents=True)
    minion.host.write("/etc/salt/minion", "id: usual\n")
    elsewhere = minion.root / "elsewhere.yml"
    elsewhere.write_text("id: elsewhere\n")
    directory, file = {"SALT_CONFIG_DIR": minion.config_dir}, {"SALT_MINION_CONFIG": elsewhere}
    assert id_with() == "usual"
    assert id_with(**directory) == minion.id
    assert id_with(**file) == "elsewhere"
    assert id_with(**directory, **file) == minion.id
    assert id_with("-c", minion.config_dir, **file) == minion.id
    assert id_with(SALT_MINION_CONFIG="/absent") == "usual"
    minion.host.write("/etc/salt/minion.d/id.conf", "id: dropped-in\n")
    assert id_with(**file) == "dropped-in"

    minion.host.path("/etc/salt/minion.d/id.conf").unlink()
    salt_minion(minion, "-d", env={"SALT_MINION_CONFIG": "etc/salt/minion"})
    file = {"SALT_MINION_CONFIG": minion.config_dir / "minion"}
    minion.host.run(holdfast_binary(), "reload", env=file)
    status = minion.host.run(holdfast_binary(), "status", "--json", env=directory, check=False)
    assert json.loads(status.stdout)["id"] == minion.id


def test_the_versions_report_has_salts_own(minion):
    minion.toml["worker"]["python"] = str(salt_program("python"))
    minion.write_config()
    ours = salt_minion(minion, "--version").stdout
    assert ours == minion.host.run(holdfast_binary(), "--version").stdout
    report = salt_minion(minion, "-V", "-c", minion.config_dir).stdout
    assert report.startswith(ours)
    assert f"Salt: {DEFAULT_RELEASE}\n" in report


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_as_process_1_it_collects_orphans_and_survives_its_own_pid_file(minion):
    def start_container():
        container = minion.host.spawn(
            *("unshare", "--pid", "--fork", "--mount-proc"),
            *(link_in(minion), "-d", "-c", minion.config_dir),
            log="container",
        )
        wait_until(minion.status, "the daemon")
        return container, children(container.pid)[0]

    container, first = start_container()
    inside = ["nsenter", "-t", first, "--pid"]
    minion.host.run(*inside, "sh", "-c", "sleep 600 >/dev/null 2>&1 &")
    (orphan,) = (pid for pid in children(first) if pid != children(first)[0])
    os.kill(orphan, signal.SIGKILL)
    wait_until(lambda: process_stat(orphan) == [], "the orphan to be collected")

    os.kill(first, signal.SIGKILL)
    container.wait()
    left = (minion.root / "var/run/salt-minion.pid").read_text()
    container, first = start_container()
    assert minion.status()["pid"] == int(left)
    assert container.log.lines("salt-minion has run") == []

    os.kill(first, signal.SIGUSR1)
    container.log.wait("Got SIGUSR1")
    os.kill(first, signal.SIGTERM)
    assert container.wait() == 0


def test_under_the_link_jobs_run_and_python_has_the_flags_and_survives_signals(lab):
    master = lab.master()
    minion = lab.minion(release=DEFAULT_RELEASE, start=False)
    (minion.root / "grains").write_text("beside: the named file\n")
    (minion.config_dir / "minion").rename(minion.root / "named.yml")
    env = {
        "SALT_MINION_CONFIG": "named.yml",
        "PATH": f"{minion.host.directory}:{salt_program('salt-call').parent}:/usr/bin:/bin",
    }
    pid_file, log = minion.host.directory / "my.pid", minion.host.log("my")
    salt_minion(minion, "-d", "--pid-file", pid_file, "--log-file", log.path, env=env)
    pid = int(pid_file.read_text())
    master.wait_start(minion)

    assert master.call(minion, "cmd.run", "echo ran") == "ran"
    assert master.call(minion, "grains.get", "beside") == "the named file"
    options = master.call(minion, "test.get_opts")
    assert (options["pidfile"], options["log_file"]) == (str(pid_file), str(log.path))

    (worker,) = (child for child in children(pid) if "salt_worker" in process_title(child))
    for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        os.kill(worker, number)
        os.kill(pid, number)
    for name in ("SIGUSR1", "SIGUSR2"):
        log.wait(f"Got {name}")
        log.wait(f"Process {worker} got {name}")
    log.wait(f"State of masters: .*{master.address}.*connected")
    assert master.ping(minion)


@pytest.mark.long
def test_under_the_link_it_and_salt_minion_keep_each_other_out(minion):
    stock = [salt_program("salt-minion"), "-c", minion.config_dir]
    salt_minion(minion, "-d", "-c", minion.config_dir)
    pid = minion.status()["pid"]
    assert minion.host.run(*stock, check=False).returncode == 1
    stop(pid)

    process = minion.host.spawn(*stock, log="stock")
    wait_until((minion.root / "var/run/salt-minion.pid").exists, "salt-minion")
    refused = salt_minion(minion, "-d", "-c", minion.config_dir, check=False)
    assert (refused.returncode, "salt-minion is already running" in refused.stderr) == (1, True)

    process.kill_family()
    assert "salt-minion has run" in salt_minion(minion, "-d", "-c", minion.config_dir).stderr
