// The driver against real dnsmasq servers, each test with its own /etc and loopback.
#include "resolver/name.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/clock.h"
#include "base/io/private_machine.h"
#include "base/io/process.h"

namespace holdfast::resolver {
namespace {

using io::put_file;

constexpr Duration kPatience = 30s;

// Port 53 of a loopback address. Bound and never read, it is a silent server.
UniqueFd bind_dns_port(std::string_view address) {
  UniqueFd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto name = Endpoint{IpAddress::parse(address).value_or(IpAddress()), 53}.to_sockaddr();
  EXPECT_EQ(bind(fd.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name), 0);
  return fd;
}

bool has_been_asked(const UniqueFd& server) {
  char byte = 0;
  return recv(server.get(), &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 1;
}

class Dnsmasq {
 public:
  Dnsmasq(const std::string& address, std::vector<std::string> records, bool owns_test = true)
      : log_(cat("/etc/dnsmasq-", address, ".log")) {
    std::filesystem::remove(log_);
    records.insert(records.begin(),
                   {"dnsmasq", "--no-daemon", "--no-resolv", "--no-hosts", "--conf-file=/dev/null",
                    "--user=root", "--bind-interfaces", "--listen-address=" + address,
                    "--log-queries", "--log-facility=" + log_, "--local=//"});
    if (owns_test) records.emplace_back("--local=/test/");
    const std::string program = path_exists("/usr/sbin/dnsmasq") ? "/usr/sbin/dnsmasq" : "dnsmasq";
    auto process = io::Process::spawn(loop_, {.program = program, .arguments = records},
                                      [this](io::ExitStatus) { exited_ = true; });
    EXPECT_TRUE(process) << process.error().message;
    if (process) process_ = std::move(*process);
    EXPECT_TRUE(loop_.run_until([this] { return exited_ || count("started") > 0; }, kPatience));
    EXPECT_FALSE(exited_) << read_file(log_, 65536).value_or("");
  }
  Dnsmasq(const Dnsmasq&) = delete;
  Dnsmasq& operator=(const Dnsmasq&) = delete;
  ~Dnsmasq() {
    if (!process_) return;
    process_->signal(SIGKILL);
    loop_.run_until([this] { return exited_; }, kPatience);
  }

  // Lines of its log that hold the text.
  [[nodiscard]] int64_t count(std::string_view text) const {
    const std::string log = read_file(log_, 1U << 20U).value_or("");
    return std::ranges::count_if(split(log, "\n"), [text](std::string_view line) {
      return line.find(text) != std::string_view::npos;
    });
  }

 private:
  std::string log_;
  io::Loop loop_;
  std::optional<io::Process> process_;
  bool exited_ = false;
};

class Resolving {
 public:
  explicit Resolving(const std::string& host, const Options& options = {})
      : name(loop, host, options, [this] { ++changes; }) {}

  [[nodiscard]] std::string addresses() const {
    std::vector<std::string> texts;
    for (const IpAddress& address : name.addresses()) texts.push_back(address.to_string());
    return join(texts, " ");
  }

  bool until(const std::function<bool()>& done) { return loop.run_until(done, kPatience); }

  // The addresses after one more round.
  std::string after_round() {
    name.set_healthy(true);
    name.ask_now();
    const int before = changes;
    EXPECT_TRUE(until([&] { return changes > before && !name.looking(); }));
    return addresses();
  }

  io::Loop loop;
  int changes = 0;
  Name name;
};

void with_dns_at_loopback(const std::function<void()>& body) {
  io::on_private_machine([&] {
    put_file("/etc/resolv.conf", "nameserver 127.0.0.1\n");
    body();
  });
}

TEST(Name, ALiteralIsKnownAtOnceAndNeverSentToDns) {
  with_dns_at_loopback([] {
    const UniqueFd server = bind_dns_port("127.0.0.1");
    for (const char* literal : {"192.0.2.1", "2001:db8::1"}) {
      Resolving resolving(literal);
      resolving.name.ask_now();
      EXPECT_EQ(resolving.addresses(), literal);
      EXPECT_EQ(resolving.name.source(), Source::kLiteral);
      EXPECT_FALSE(resolving.loop.run_until([&] { return has_been_asked(server); }, 50ms));
    }
  });
}

TEST(Name, TheHostsFileWinsWithoutAQuestionToDns) {
  with_dns_at_loopback([] {
    const UniqueFd server = bind_dns_port("127.0.0.1");
    put_file("/etc/hosts", "10.0.0.1 master.local\n");
    Resolving resolving("master.local");
    EXPECT_EQ(resolving.changes, 0);
    EXPECT_EQ(resolving.after_round(), "10.0.0.1");
    EXPECT_EQ(resolving.name.source(), Source::kHosts);

    put_file("/etc/new", "10.0.0.2 master.local\n");
    std::filesystem::last_write_time("/etc/new",
                                     std::filesystem::file_time_type::clock::now() - 99h);
    std::filesystem::rename("/etc/new", "/etc/hosts");
    EXPECT_EQ(resolving.after_round(), "10.0.0.2");
    EXPECT_FALSE(has_been_asked(server));
  });
}

TEST(Name, FindsBothFamiliesOrEitherAloneWhateverIsPreferred) {
  with_dns_at_loopback([] {
    const Dnsmasq dns("127.0.0.1",
                      {"--host-record=both.test,10.0.0.1,fd00::1",
                       "--host-record=four.test,10.0.0.4", "--host-record=six.test,fd00::6"});
    const Options six{.policy = {.prefer_ipv6 = true}};
    EXPECT_EQ(Resolving("both.test").after_round(), "10.0.0.1 fd00::1");
    EXPECT_EQ(Resolving("both.test", six).after_round(), "fd00::1 10.0.0.1");
    EXPECT_EQ(Resolving("four.test", six).after_round(), "10.0.0.4");
    EXPECT_EQ(Resolving("six.test").after_round(), "fd00::6");
  });
}

TEST(Name, SearchesDomainsFollowsAliasesAndNeverMixesTwoHosts) {
  with_dns_at_loopback([] {
    put_file("/etc/resolv.conf", "nameserver 127.0.0.1\nsearch a.test b.test c.test\n");
    const Dnsmasq dns(
        "127.0.0.1", {"--host-record=real.test,10.0.0.1,fd00::1", "--cname=salt.b.test,real.test",
                      "--host-record=twin.a.test,10.0.0.2", "--host-record=twin.c.test,fd00::bad"});
    EXPECT_EQ(Resolving("salt").after_round(), "10.0.0.1 fd00::1");
    EXPECT_EQ(Resolving("twin").after_round(), "10.0.0.2");
  });
}

TEST(Name, AsksAgainAtTheShortestTtlOnTheWay) {
  with_dns_at_loopback([] {
    const Dnsmasq dns("127.0.0.1",
                      {"--host-record=real.test,10.0.0.1,3600", "--cname=alias.test,real.test,1"});
    const Options quick{.policy = {.probe_interval = 1s}};
    Resolving alias("alias.test", quick);
    Name real(alias.loop, "real.test", quick, [] {});
    real.set_healthy(true);
    alias.name.set_healthy(true);
    EXPECT_TRUE(alias.until([&] { return dns.count("query[A] alias.test") >= 3; }));
    EXPECT_EQ(dns.count("query[A] real.test"), 1);
  });
}

TEST(Name, SeesAChangedRecordByItselfWhateverItsTtl) {
  with_dns_at_loopback([] {
    std::optional<Dnsmasq> dns;
    dns.emplace("127.0.0.1", std::vector<std::string>{"--host-record=salt.test,10.0.0.1,3600"});
    Resolving resolving("salt.test");
    EXPECT_EQ(resolving.after_round(), "10.0.0.1");

    dns.reset();
    EXPECT_EQ(resolving.after_round(), "10.0.0.1");
    EXPECT_EQ(resolving.name.problem().kind, Problem::Kind::kDnsUnreachable);

    dns.emplace("127.0.0.1", std::vector<std::string>{"--host-record=salt.test,10.0.0.2,3600"});
    resolving.name.set_healthy(false);
    EXPECT_TRUE(resolving.until([&] { return resolving.addresses() == "10.0.0.2 10.0.0.1"; }));
    EXPECT_FALSE(resolving.name.problem());
  });
}

TEST(Name, TellsAnUnknownNameFromARefusalAndFromSilence) {
  with_dns_at_loopback([] {
    const auto problem_of = [](const std::string& host, Duration first_timeout = 5s) {
      Resolving resolving(host, {.first_timeout = first_timeout});
      EXPECT_EQ(resolving.after_round(), "");
      return resolving.name.problem();
    };
    {
      const Dnsmasq dns("127.0.0.1", {});
      EXPECT_EQ(problem_of("missing.test").kind, Problem::Kind::kUnknownName);
      EXPECT_EQ(problem_of(std::string(300, 'x')).kind, Problem::Kind::kUnknownName);
      EXPECT_EQ(problem_of("refused.example").kind, Problem::Kind::kDnsUnreachable);
    }
    const UniqueFd silent = bind_dns_port("127.0.0.1");
    EXPECT_EQ(problem_of("salt.test", 20ms),
              (Problem{Problem::Kind::kDnsUnreachable, "no DNS server answered"}));
  });
}

TEST(Name, ADroppedAaaaQuestionDelaysNothing) {
  with_dns_at_loopback([] {
    const UniqueFd upstream = bind_dns_port("127.0.0.9");
    const Dnsmasq dns("127.0.0.1", {"--host-record=salt.test,10.0.0.1", "--server=127.0.0.9"},
                      false);
    Resolving resolving("salt.test", {.policy = {.round_limit = 1h}, .first_timeout = 1h});
    EXPECT_TRUE(resolving.until([&] { return resolving.changes > 0 && has_been_asked(upstream); }));
    EXPECT_EQ(resolving.addresses(), "10.0.0.1");
    EXPECT_TRUE(resolving.name.looking());
  });
}

TEST(Name, UsesANewResolvConfWhileTheOldServerIsStillAwaited) {
  with_dns_at_loopback([] {
    const UniqueFd silent = bind_dns_port("127.0.0.1");
    const Dnsmasq dns("127.0.0.2", {"--host-record=salt.test,10.0.0.1"});
    Resolving resolving("salt.test", {.policy = {.round_limit = 1h}, .first_timeout = 1h});
    EXPECT_TRUE(resolving.until([&] { return has_been_asked(silent); }));
    put_file("/etc/resolv.conf", "nameserver 127.0.0.2\n");
    EXPECT_EQ(resolving.after_round(), "10.0.0.1");
  });
}

TEST(Name, StartsWithNoResolvConfAndGetsPastADeadFirstServer) {
  io::on_private_machine([] {
    Resolving resolving("salt.test");
    EXPECT_EQ(resolving.after_round(), "");
    const UniqueFd silent = bind_dns_port("127.0.0.3");
    const Dnsmasq dns("127.0.0.2", {"--host-record=salt.test,10.0.0.1"});
    put_file("/etc/resolv.conf", "nameserver 127.0.0.3\nnameserver 127.0.0.2\n");
    EXPECT_EQ(resolving.after_round(), "10.0.0.1");
    EXPECT_TRUE(has_been_asked(silent));
  });
}

TEST(Name, FetchesAnAnswerThatIsTooLargeForADatagram) {
  with_dns_at_loopback([] {
    std::vector<std::string> records;
    for (int i = 1; i <= 150; ++i) records.push_back(cat("--host-record=salt.test,10.0.0.", i));
    const Dnsmasq dns("127.0.0.1", records);
    Resolving resolving("salt.test");
    resolving.after_round();
    EXPECT_EQ(resolving.name.addresses().size(), kMaxAddressesPerFamily);
    EXPECT_EQ(dns.count("query[A] salt.test"), 2);
  });
}

TEST(Name, RemembersTheLastGoodAnswerAcrossARestart) {
  with_dns_at_loopback([] {
    const Options kept{.directory = "/etc/state/addresses"};
    const std::string file = kept.directory + "/salt.test";
    {
      const Dnsmasq dns("127.0.0.1", {"--host-record=salt.test,10.0.0.1,fd00::1"});
      Resolving first("salt.test", kept);
      first.after_round();
      EXPECT_TRUE(first.until([&] {
        return read_file(file, 999).value_or("") == "holdfast addresses 1\n10.0.0.1\nfd00::1\n";
      }));
    }
    Resolving second("Salt.Test", kept);
    EXPECT_EQ(second.addresses(), "10.0.0.1 fd00::1");
    EXPECT_EQ(second.after_round(), "10.0.0.1 fd00::1");
    EXPECT_EQ(second.name.source(), Source::kRemembered);
    EXPECT_EQ(Resolving("salt.test").addresses(), "");
  });
}

TEST(Name, ReplacesADamagedFileButNotANewerOneNorWhenReadOnly) {
  with_dns_at_loopback([] {
    const Dnsmasq dns("127.0.0.1", {"--address=/test/10.0.0.1"});
    put_file("/etc/newer.test", "holdfast addresses 2\n10.0.0.9\n");
    put_file("/etc/damaged.test", std::string(100, '\0'));
    Resolving newer("newer.test", {.directory = "/etc"});
    EXPECT_EQ(newer.after_round(), "10.0.0.1");
    Resolving reader("reader.test", {.directory = "/etc", .read_only = true});
    EXPECT_EQ(reader.after_round(), "10.0.0.1");
    Resolving damaged("damaged.test", {.directory = "/etc"});
    EXPECT_TRUE(damaged.until(
        [] { return read_file("/etc/damaged.test", 999).value_or("").ends_with("10.0.0.1\n"); }));
    EXPECT_EQ(read_file("/etc/newer.test", 999).value_or(""), "holdfast addresses 2\n10.0.0.9\n");
    EXPECT_FALSE(path_exists("/etc/reader.test"));
  });
}

void with_nss_module(const std::function<void()>& body) {
  with_dns_at_loopback([&] {
    // The C library finds a module by its soname, if it is loaded already.
    auto module = std::filesystem::read_symlink("/proc/self/exe");
    ASSERT_NE(dlopen(module.replace_filename(HOLDFAST_TEST_NSS_MODULE).c_str(), RTLD_NOW), nullptr);
    put_file("/etc/nsswitch.conf", "passwd: files\nhosts: files holdfast\n");
    const Dnsmasq dns("127.0.0.1", {});
    body();
  });
}

TEST(Name, FallsBackOnTheCLibraryHoweverSlowItIs) {
  with_nss_module([] {
    for (const char* host : {"nss.test", "slow.test"}) {
      Resolving resolving(host);
      EXPECT_TRUE(resolving.until([&] { return resolving.addresses() == "10.0.0.77"; })) << host;
      resolving.after_round();
      EXPECT_EQ(resolving.name.source(), Source::kSystem);
      EXPECT_FALSE(resolving.name.problem());
    }
  });
}

TEST(Name, AHungCLibraryCostsOneThreadAndHoldsUpNothing) {
  with_nss_module([] {
    Resolving resolving("hung.test");
    resolving.after_round();
    resolving.after_round();
    EXPECT_EQ(resolving.name.problem().kind, Problem::Kind::kUnknownName);
    EXPECT_EQ(list_directory("/proc/self/task")->size(), 2U);
  });
}

TEST(Name, MayBeDestroyedByItsCallbackAndLeavesNoDescriptor) {
  with_dns_at_loopback([] {
    const UniqueFd upstream = bind_dns_port("127.0.0.9");
    const Dnsmasq dns("127.0.0.1", {"--host-record=salt.test,10.0.0.1", "--server=127.0.0.9"},
                      false);
    io::Loop loop;
    std::optional<Name> name;
    std::vector<size_t> open;
    for (int i = 0; i < 10; ++i) {
      name.emplace(loop, "salt.test", Options(), [&] { name.reset(); });
      ASSERT_TRUE(loop.run_until([&] { return !name; }, kPatience));
      open.push_back(list_directory("/proc/self/fd")->size());
    }
    EXPECT_EQ(open.back(), open.front());
  });
}

}  // namespace
}  // namespace holdfast::resolver
