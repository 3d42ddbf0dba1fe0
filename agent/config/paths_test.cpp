#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using ResolvedPaths = ConfigTest;

TEST_F(ResolvedPaths, RootDirPrefixesEachOnce) {
  const Paths expected{directory.path(),
                       directory / "minion",
                       "/r",
                       "/r/keys",
                       "/r/var/cache/salt/minion",
                       "/r/socks",
                       "/r/var/run/salt-minion.pid",
                       "/r/log",
                       "/r/var/lib/holdfast",
                       "/r/run/holdfast"};
  EXPECT_EQ(yaml("root_dir: /r/\npki_dir: /keys\nsock_dir: socks\nlog_file: /r/log").paths(),
            expected);
  EXPECT_EQ(yaml("root_dir: /r\npki_dir: /rr").paths().pki_dir, "/r/rr");
  EXPECT_EQ(yaml("").paths().pki_dir, "/etc/salt/pki/minion");
  EXPECT_EQ(yaml("").paths().root_dir.string(), "/");
  EXPECT_EQ(yaml("root_dir: /r\nlog_file: file:///dev/log").paths().log_file, "file:///dev/log");
}

TEST_F(ResolvedPaths, SeveralMinionsCanShareAHost) {
  write("holdfast.toml", "[paths]\nstate_dir = '/state/b'");
  const Paths paths = yaml("id: b\nappend_minionid_config_dirs: [pki_dir, pidfile]").paths();
  EXPECT_EQ(paths.pki_dir, "/etc/salt/pki/minion/b");
  EXPECT_EQ(paths.pidfile, "/var/run/salt/b/salt-minion.pid");
  EXPECT_EQ(paths.state_dir, "/state/b");
}

TEST_F(ResolvedPaths, ALongSockDirMovesAsInSalt) {
  EXPECT_EQ(yaml("cachedir: /c\nsock_dir: /a/long/way/down").paths().sock_dir, "/c/.salt-unix");
}

TEST_F(ResolvedPaths, AreFoundInABrokenConfig) {
  write("minion", "root_dir: /r\nmaster_port: none");
  write("minion.d/a.conf", "[");
  EXPECT_EQ(Config::locate(directory.path()).run_dir, "/r/run/holdfast");
  write("minion", "root_dir: /r\nmaster: [a\n");
  EXPECT_EQ(Config::locate(directory.path()).run_dir, "/r/run/holdfast");
  write("holdfast.toml", "root_dir = '/t'\nmaster = oops\n[paths]\nrun_dir = '/x'\n");
  EXPECT_EQ(Config::locate(directory.path()).run_dir, "/t/x");
}

}  // namespace
}  // namespace holdfast::config
