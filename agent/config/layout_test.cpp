#include "agent/config/layout.h"

#include "agent/config/identity.h"
#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using Layouts = ConfigTest;

TEST_F(Layouts, TheBundlesDirectoryIsTheDefaultOnlyWhileItIsAlone) {
  write("etc/salt/holdfast.toml", "");
  EXPECT_EQ(default_directory(directory.path()), "/etc/salt");
  write("etc/venv-salt-minion/minion", "");
  EXPECT_EQ(default_directory(directory.path()), "/etc/venv-salt-minion");
  write("etc/salt/pki/minion/minion.pem", "");
  EXPECT_EQ(default_directory(directory.path()), "/etc/salt");
}

TEST_F(Layouts, TheLinkDecidesHoweverItIsSpelt) {
  write("etc/salt/minion", "");
  const std::string link = cat(directory.path(), kConfigLink);
  for (const char* target :
       {"/etc/venv-salt-minion", "/etc/venv-salt-minion/", "venv-salt-minion"}) {
    std::filesystem::remove(link);
    std::filesystem::create_symlink(target, link);
    EXPECT_EQ(default_directory(directory.path()), "/etc/venv-salt-minion") << target;
  }
}

TEST_F(Layouts, TheBundleKeepsItsKeyAndIdInItsOwnDirectory) {
  write("minion", "id: web");
  Snapshot snapshot = loaded().snapshot();
  const Config salts = Config::restore(snapshot).value();
  EXPECT_EQ(salts.paths().pki_dir, kSaltLayout.pki_dir());
  EXPECT_EQ(salts.paths().pidfile, kSaltLayout.pidfile);
  EXPECT_EQ(id_file(salts), "/etc/salt/minion_id");

  snapshot.directory = kBundleLayout.config_dir;
  const Config bundles = Config::restore(snapshot).value();
  EXPECT_EQ(bundles.paths().pki_dir, "/etc/venv-salt-minion/pki/minion");
  EXPECT_EQ(id_file(bundles), "/etc/venv-salt-minion/minion_id");
}

TEST_F(Layouts, AProgramIsKnownByItsWholeName) {
  for (const char* word : {"salt-minion", "/opt/saltstack/salt/salt-minion", "venv-salt-minion",
                           "/usr/bin/venv-salt-minion"}) {
    EXPECT_TRUE(names_a_minion(word)) << word;
  }
  for (const char* word : {"", "my-salt-minion", "/salt-minion/wrapper", "salt-minion.pid"}) {
    EXPECT_FALSE(names_a_minion(word)) << word;
  }
}

}  // namespace
}  // namespace holdfast::config
