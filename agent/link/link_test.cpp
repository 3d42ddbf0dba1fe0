// The link against peers on loopback that are no masters at all.
#include "agent/link/link.h"

#include <gtest/gtest.h>
#include <netinet/in.h>

#include <csignal>
#include <set>

#include "agent/link/group_driver.h"
#include "base/log.h"
#include "base/testing.h"

namespace holdfast::link {
namespace {

// Greets each connection with random bytes, or with none, and hangs up.
class Babbler {
 public:
  explicit Babbler(io::Loop& loop)
      : listener_(loop, listen_on_loopback(), [this](UniqueFd client) { babble(client); }) {}

  uint16_t port;
  int connections = 0;

 private:
  UniqueFd listen_on_loopback() {
    UniqueFd fd(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    HOLDFAST_CHECK(bind(fd.get(), generic, size) == 0 && listen(fd.get(), 64) == 0 &&
                   getsockname(fd.get(), generic, &size) == 0);
    port = ntohs(address.sin_port);
    return fd;
  }

  void babble(const UniqueFd& client) {
    ++connections;
    std::string bytes(random_.below(200), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_.next());
    send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  Random random_{1};
  io::Listener listener_;
};

class LinkTest : public testing::TestWithParam<wire::Transport> {
 protected:
  LinkTest() {
    (void)std::signal(SIGPIPE, SIG_IGN);
    EXPECT_TRUE(log::configure({.stderr_level = log::Level::kQuiet}));
    options.groups = {{"babbler", {{"babbler", "127.0.0.1", babbler.port}}}};
    options.sockets.transport = GetParam();
    options.keys = {.minion_id = "web1", .pki_dir = directory.path()};
    // Made here, because the link's own thread for it could outlive the test and meet exit().
    const wire::PrivateKey key = wire::PrivateKey::generate(1024).value();
    EXPECT_TRUE(replace_file(directory / "minion.pem", key.pem(), 0600));
    EXPECT_TRUE(replace_file(directory / "minion.pub", key.public_key().pem(), 0600));
    options.timing.group.redial = options.timing.group.sign_in_again = {1ms, 1ms};
  }

  static size_t open_descriptors() { return list_directory("/proc/self/fd").value().size(); }

  io::Loop loop;
  TemporaryDirectory directory;
  Babbler babbler{loop};
  Options options;
};

TEST_P(LinkTest, GarbageNeverConnectsAndLeaksNoDescriptor) {
  Link link(loop, options, {});
  const api::Handle watch = link.on_connect([](const api::ConnectEvent&) { ADD_FAILURE(); });
  ASSERT_TRUE(loop.run_until([&] { return link.status()[0].failed_attempts >= 5; }, 120s));
  const size_t before = open_descriptors();
  ASSERT_TRUE(loop.run_until([&] { return link.status()[0].failed_attempts >= 300; }, 120s));
  EXPECT_GE(babbler.connections, 300);
  EXPECT_LE(open_descriptors(), before + 2);
}

TEST_P(LinkTest, ARequestWithNoMasterFailsOnALaterTurnUnlessCancelled) {
  Link link(loop, options, {});
  std::vector<api::RequestError::Kind> failures;
  const auto record = [&](const api::Reply& reply) { failures.push_back(reply.error().kind); };
  link.request({"babbler", Value::map()}, record).reset();
  link.request({"babbler", Value::map()}, record).detach();
  const api::Handle unknown = link.request({"unknown", Value::map()}, record);
  EXPECT_TRUE(failures.empty());
  ASSERT_TRUE(loop.run_until([&] { return failures.size() >= 2; }, 60s));
  EXPECT_EQ(failures, std::vector(2, api::RequestError::Kind::kNotConnected));
}

INSTANTIATE_TEST_SUITE_P(Transports, LinkTest,
                         testing::Values(wire::Transport::kZeromq, wire::Transport::kTcp));

TEST(OrderOfPreference, DistributedIsSaltsChoiceByCrc32) {
  Random random(1);
  const GroupSpec spec{.masters = std::vector<MasterSpec>(3),
                       .order = GroupSpec::Order::kDistributed};
  // The check value of CRC-32, 0xCBF43926, leaves 2.
  EXPECT_EQ(order_of_preference(spec, "123456789", random), (std::vector<size_t>{2, 0, 1}));
}

TEST(OrderOfPreference, AShuffleKeepsTheMasterToFailBackTo) {
  Random random(1);
  for (const bool failback : {false, true}) {
    const GroupSpec spec{.masters = std::vector<MasterSpec>(3),
                         .order = GroupSpec::Order::kShuffled,
                         .failback = failback};
    std::set<std::vector<size_t>> orders;
    for (int i = 0; i < 200; ++i) orders.insert(order_of_preference(spec, "web1", random));
    EXPECT_EQ(orders.size(), failback ? 2U : 6U);
    EXPECT_EQ(orders.rbegin()->front(), failback ? 0U : 2U);
  }
}

}  // namespace
}  // namespace holdfast::link
