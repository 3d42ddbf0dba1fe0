// What comes from files and sockets on the minion.
#include <sys/socket.h>

#include <fstream>

#include "agent/config/config.h"
#include "agent/config/proxy.h"
#include "agent/jobs/result_files.h"
#include "agent/masters/fake_masters.h"
#include "agent/operator/control/control.h"
#include "agent/spool/spool.h"
#include "agent/spool/test_spool.h"
#include "agent/wire/msgpack.h"
#include "base/address.h"
#include "base/io/watchers.h"
#include "base/json.h"
#include "base/testing.h"
#include "fuzz/targets.h"

namespace holdfast::fuzz {
namespace {

void fuzz_address(std::string_view input) {
  if (const std::optional<IpAddress> address = IpAddress::parse(input)) {
    HOLDFAST_CHECK(IpAddress::parse(address->to_string()) == address);
  }
  if (const Result<HostPort> master = HostPort::parse(input)) {
    HOLDFAST_CHECK(!master->host.empty() && master->port != 0);
    HOLDFAST_CHECK(master->host.find('\0') == std::string::npos);
  }
  if (const Result<config::Proxy> proxy = config::Proxy::parse(input)) {
    HOLDFAST_CHECK(!proxy->host.empty() && proxy->port != 0);
    HOLDFAST_CHECK(proxy->host.find_first_of(std::string_view("\r\n@\0", 4)) == std::string::npos);
  }
}

void fuzz_json(std::string_view input) {
  const Result<Value> value = parse_json(input);
  if (!value) return;
  const std::string text = format_json(*value, true);
  HOLDFAST_CHECK(format_json(parse_json(text).value(), true) == text);
}

void load_config(const TemporaryDirectory& directory, const char* file, std::string_view text) {
  // An include would have the fuzzer read this machine's own files.
  if (text.find("include") != std::string_view::npos) return;
  std::ofstream(directory / file, std::ios::binary) << text;
  const Result<config::Config> loaded = config::Config::load(directory.path(), "web01");
  HOLDFAST_CHECK(loaded ? !loaded->id().empty() : !loaded.error().message.empty());
  if (loaded) std::ignore = loaded->values();
}

void fuzz_yaml(std::string_view input) {
  static const TemporaryDirectory kDirectory;
  load_config(kDirectory, "minion", input);
}

void fuzz_toml(std::string_view input) {
  static const TemporaryDirectory kDirectory;
  load_config(kDirectory, "holdfast.toml", input);
}

// A control socket in a temporary directory, with a spool behind it.
class ControlRig {
 public:
  ControlRig() {
    HOLDFAST_CHECK(server_.listen(directory_ / "control.sock"));
    for (const char* name : {"spool.list", "spool.show", "spool.drop", "spool.event"}) {
      server_.add_command(name, [this, name](const Value& arguments, control::ControlReply reply) {
        spool_.control(name, arguments, std::move(reply));
      });
    }
  }

  // Whether the server answered or hung up.
  bool send(std::string_view request) {
    const UniqueFd socket = io::connect_unix(directory_ / "control.sock").value();
    std::ignore = ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
    shutdown(socket.get(), SHUT_WR);
    bool ended = false;
    io::Poll poll(loop_, socket.get(), [&ended](bool, bool) { ended = true; });
    poll.watch(true, false);
    return loop_.run_until([&ended] { return ended; }, 1min);
  }

 private:
  TemporaryDirectory directory_;
  io::Loop loop_;
  masters::FakeMasters masters_{{{"site", {"a"}}}};
  spool::Spool spool_{loop_, masters_, {.directory = directory_ / "spool", .max_messages = 20}};
  control::ControlServer server_{loop_};
};

void fuzz_control(std::string_view input) {
  static ControlRig rig;
  HOLDFAST_CHECK(rig.send(input));
}

// Whatever return a file holds comes out of the spool, and as it went in if a master can read it.
void fuzz_result_file(std::string_view input) {
  static spool::TestSpool store;
  if (!store.storage) store.open();
  store.sync = false;
  const Result<Value> content = wire::unpack_in_place(std::string(input));
  if (!content) return;
  const jobs::Report report = jobs::report_from(spool::new_uid(), *content);
  if (report.key) HOLDFAST_CHECK(report.key->text() == (*content)["job"].text());
  const Value& load = report.result.load;
  if (!load.is_map()) return;

  const spool::Destination to{"site", report.master};
  store.finish({.uid = report.file, .to = to, .load = load});
  const spool::Message stored = store.next_message({to});
  HOLDFAST_CHECK(store.durable && stored.load.is_map());
  HOLDFAST_CHECK(wire::shape_of(load).has_compound_key ||
                 wire::pack(stored.load) == wire::pack(load));
  store.settle(stored.envelope.id);
}

std::string control_request(const char* command, const Value::Map& arguments) {
  return wire::pack(Value::map({{"version", 1}, {"command", command}, {"arguments", arguments}}));
}

constexpr const char* kSampleYaml = R"(master: [a, 'b:4506', '[::1]:4506']
master_type: failover
master_alive_interval: 0.5
ipv6: yes
umask: 022
ssl: {certfile: a, keyfile: b}
grains: &g
  roles: [web, ~, 1_000, 0x1f, 1:30, 2026-01-02, !!binary aGk=]
  text: |
    two
    lines
other: {<<: *g}
)";

constexpr const char* kSampleToml = R"(master_alive_interval = 0.25
grains = {roles = ["web", 1, 2026-01-02]}
[spool]
max_bytes = "64MiB"
max_age = 60
[[group]]
name = "site"
masters = ["a", "b:4506"]
failback = true
)";

}  // namespace

std::vector<Target> local_targets() {
  const spool::JobResult result = spool::result_of("20260102030405060708");
  const std::string key = spool::key_of(spool::published("20260102030405060708")).text();
  const auto result_file = [&key](const Value& load) {
    return wire::pack(Value::map({{"version", 1}, {"job", key}, {"master", "a"}, {"load", load}}));
  };
  return {
      {"address",
       fuzz_address,
       {"192.0.2.1:4506", "[2001:db8::1]:4506", "fe80::1%lo", "salt.test",
        "http://me:p%40ss@gate.test:3128/"}},
      {"json", fuzz_json, {R"({"a": [1, -2.5e3, null, true], "a": {"\u00e9": "\n"}})"}},
      {"yaml", fuzz_yaml, {kSampleYaml}},
      {"toml", fuzz_toml, {kSampleToml}},
      {"control",
       fuzz_control,
       {control_request("spool.event", {{"tag", "a/b"}, {"data", Value::map()}, {"uid", "1"}}),
        control_request("spool.list", {{"master", "site"}, {"after", 1}, {"limit", 5}}),
        control_request("spool.show", {{"id", 1}}),
        control_request("spool.drop", {{"ids", Value::list({1})}, {"all", true}})}},
      {"result-file",
       fuzz_result_file,
       {result_file(result.load), result_file(Value::Map{{Value::list({1}), "a tuple's value"}}),
        wire::pack(Value::map({{"version", 1},
                               {"state", "failed"},
                               {"reason", "timed_out"},
                               {"problem", "none"},
                               {"published", spool::published("1")}}))}},
  };
}

}  // namespace holdfast::fuzz
